// What a survey learns of this host outside sysfs: addresses, netplan files, device nodes and limits.
#pragma once

#include "libbase/os/files.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// What netplan would make of the files under `root`; nothing if there are none.
Result<std::optional<std::vector<topo::Interface>>> read_netplan_under(const Path& root);
// `fabric` is as read_sysfs() gave it.
void add_host_settings(topo::Fabric& fabric);

}  // namespace sc
