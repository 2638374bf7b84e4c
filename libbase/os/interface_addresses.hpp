// The addresses of this host's network devices, which sysfs does not show.
#pragma once

#include <map>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// Maps a device's name, such as "eth1", to its addresses, such as "192.168.100.1/24".
using InterfaceAddresses = std::map<std::string, Words>;

// Reads the addresses, which can block. It leaves out IPv6's link-local ones, whose subnet every cable shares.
Result<InterfaceAddresses> read_interface_addresses();

}  // namespace sc
