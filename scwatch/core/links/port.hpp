// What the watcher knows of one node's network ports and interfaces.
#pragma once

#include <map>
#include <vector>

#include "scwatch/core/nodes/node.hpp"

namespace sc {

struct PortWatch {
  pb::Port report;
  bool reported = false;           // False means that it is only remembered from the store.
  Duration quiet_for{};            // The time since its last disturbance, as of the last heartbeat.
  const Node* far_node = nullptr;  // The node at the other end of its cable, if that is known.
  std::string far_end;             // The port there, as in "n2:eth0".
  std::uint64_t master = 0;        // The GUID of the last subnet manager that it heard.
  // These limit the events about a port, and are reset once it has been quiet for a while.
  unsigned recent_changes = 0;
  bool warned = false;
  bool muted = false;
};

struct NodeLinks {
  const Node* node = nullptr;
  std::map<std::string, PortWatch> ports;
  std::vector<pb::Interface> interfaces;
};

// Returns whether an InfiniBand port has a link, but no subnet manager has made it active.
inline bool waits_for_manager(const pb::Port& port) {
  return port.infiniband() && (port.state() == "init" || port.state() == "armed");
}

}  // namespace sc
