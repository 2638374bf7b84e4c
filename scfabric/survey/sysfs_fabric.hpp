// A host's RDMA devices and network interfaces, as sysfs shows them.
#pragma once

#include "libbase/os/files.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// `root` holds class/infiniband and class/net. The fabric has one host, and nothing from outside `root`.
topo::Fabric read_sysfs(const Path& root, const std::string& host);
// Fills in the rises of `later`, a second reading of the same root that was taken `apart` from the first.
void add_rises(topo::Fabric& later, const topo::Fabric& earlier, Duration apart);

}  // namespace sc
