// Reads the network ports from sysfs. A read may wait for a kernel lock or a NIC's firmware, so this is for a
// Worker.
#pragma once

#include <vector>

#include "libbase/os/files.hpp"
#include "libbase/os/interface_addresses.hpp"
#include "scored/core/ports/port_sample.hpp"

namespace sc {

// Every RDMA port, every physical Ethernet port, and the network devices in `named` that exist. `root` holds
// class/infiniband and class/net.
std::vector<PortSample> read_ports(const Path& root, const Words& named, const InterfaceAddresses& addresses);

// A number that differs once the device has been removed and added again; 0 if it is not there.
std::uint64_t device_instance(const Path& folder);

}  // namespace sc
