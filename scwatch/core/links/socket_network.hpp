// Chooses the IP network on which the ranks of one attempt open their sockets, from their nodes' interfaces.
#pragma once

#include "scwatch/core/links/port.hpp"

namespace sc {

// The nodes of one attempt. Rank 0 is on the first.
using NetworkMembers = std::vector<const NodeLinks*>;

// Each list has an entry for each member, in their order.
struct SocketNetwork {
  Words master_hosts;  // The address by which each member reaches the first.
  // These three are empty if no network is known that all the members share.
  Words addresses;
  Words interfaces;
  Words fastest_interfaces;  // These are for a library that also sends its data over sockets.
};

SocketNetwork choose_socket_network(const NetworkMembers& members);
// Returns the addresses of `to` on the networks that it shares with `from`, the fastest first.
Words shared_addresses(const NodeLinks& from, const NodeLinks& to);
// Returns the node's addresses in the config, as "host:port". For a caller that cannot look up a name there, it
// adds the addresses by which the node reaches the watcher.
Words usual_addresses(const NodeLinks& links);
// Returns whether they are the nodes of a cluster that never leaves loopback.
bool are_on_loopback(const NetworkMembers& members);

}  // namespace sc
