// Turns what sysfs shows of a host's RDMA devices and network interfaces into a Fabric.
#pragma once

#include "libbase/os/files.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// Returns a fabric of one host, with nothing from outside `root`, which holds class/infiniband and class/net.
topo::Fabric read_sysfs(const Path& root, const std::string& host);
// Fills in the rises of `later`, a second reading of the same root that was taken `apart` from the first.
void add_rises(topo::Fabric& later, const topo::Fabric& earlier, Duration apart);

}  // namespace sc
