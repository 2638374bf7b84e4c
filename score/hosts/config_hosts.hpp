// Matches host names with this host, and with the nodes and the watcher of a config.
#pragma once

#include "libbase/config/config.hpp"
#include "score/hosts/hosts.hpp"

namespace sc {

bool names_this_host(std::string_view host);
// Finds the node that has this host's name or address.
Result<const NodeConfig*> node_named(const HostEntry& host, const Config& config);
// Returns the watcher's host in the form of a node, although it need not be one. It may block on a name lookup.
NodeConfig watchers_host(const Config& config);
// Returns the nodes, and then the watcher's host if that is neither a node nor this host.
std::vector<NodeConfig> hosts_of(const Config& config);

}  // namespace sc
