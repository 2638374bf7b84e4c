// Matches host names with this host, and with the nodes and the watcher of a config.
#pragma once

#include "libbase/config/config.hpp"
#include "score/hosts/hosts.hpp"

namespace sc {

bool names_this_host(std::string_view host);
// Finds the node that has this host's name or address.
Result<const NodeConfig*> node_named(const HostEntry& host, const Config& config);

// The functions below may block on a name lookup.
bool has_address_here(const std::vector<Address>& addresses);
// Returns a watcher's host in the form of a node, although it need not be one.
NodeConfig host_of(const Config& config, const WatcherConfig& watcher);
// Returns the first watcher's host.
NodeConfig watchers_host(const Config& config);
std::vector<NodeConfig> hosts_of_watchers(const Config& config);
// Returns the nodes, and then the watchers' hosts that are no nodes.
std::vector<NodeConfig> hosts_of(const Config& config);

}  // namespace sc
