// The host that a config's watcher runs on, which need not be one of its nodes.
#pragma once

#include "libbase/config/config.hpp"

namespace sc {

// As a node, for the remote shell's placeholders. It may look names up, and so block.
NodeConfig watchers_host(const Config& config);
// The nodes, and then the watcher's host if it is neither one of them nor this host.
std::vector<NodeConfig> hosts_of(const Config& config);

}  // namespace sc
