// The addresses of this host's network devices, which sysfs does not show.
#pragma once

#include <map>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// From "eth1" to "192.168.100.1/24".
using InterfaceAddresses = std::map<std::string, Words>;

// Without IPv6's link-local ones, whose subnet every cable shares. It can block.
Result<InterfaceAddresses> read_interface_addresses();

}  // namespace sc
