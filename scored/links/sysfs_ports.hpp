// Turns what sysfs shows of this host's links into the samples that scored's core judges. A read may wait for a
// kernel lock or for a NIC's firmware, so it must run on a Worker.
#pragma once

#include <vector>

#include "libbase/os/interface_addresses.hpp"
#include "libbase/os/sysfs.hpp"
#include "scored/core/ports/port_sample.hpp"

namespace sc {

// Samples every RDMA port, every physical Ethernet port, and the network devices in `named` that exist. `root`
// holds class/infiniband and class/net.
std::vector<PortSample> read_ports(const Path& root, const Words& named, const InterfaceAddresses& addresses);

using sysfs::device_instance;

}  // namespace sc
