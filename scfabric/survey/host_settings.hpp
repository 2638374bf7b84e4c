// What a survey learns of this host outside sysfs: addresses, netplan files, device nodes and limits.
#pragma once

#include "libbase/os/files.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// Returns the interfaces that the netplan files under `root` define, or nothing if there are no such files.
Result<std::optional<std::vector<topo::Interface>>> read_netplan_under(const Path& root);
// Adds this host's settings to a fabric that read_sysfs() returned.
void add_host_settings(topo::Fabric& fabric);

}  // namespace sc
