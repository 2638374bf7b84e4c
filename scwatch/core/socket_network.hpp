// Chooses the IP network on which the ranks of one attempt open their sockets, from their nodes' interfaces.
#pragma once

#include <vector>

#include "libbase/text/text.hpp"

namespace sc {

struct Node;

// Each list has an entry for each node, in their order.
struct SocketNetwork {
  Words master_hosts;  // the first node, as each reaches it
  // Both are empty if no network is known that all the nodes share.
  Words interfaces;
  Words fastest_interfaces;  // for a library that sends its data over sockets, and does not only meet there
};

SocketNetwork choose_socket_network(const std::vector<const Node*>& nodes);
// Whether they are the nodes of a cluster that never leaves loopback.
bool are_on_loopback(const std::vector<const Node*>& nodes);

}  // namespace sc
