// Sends a node what it needs from the watcher: its list with the grants, and the launch of each attempt that it
// has yet to start.
#pragma once

#include <unordered_map>

#include "scwatch/core/heartbeats/node_lists.hpp"
#include "scwatch/core/recovery/cluster_stop.hpp"
#include "scwatch/core/state/peers.hpp"

namespace sc {

class Answers {
 public:
  Answers(Context& context, const Peers& peers, Ports& ports, Leases& leases, Jobs& jobs,
          const NodeLists& lists, const ClusterStopper& stopper)
      : context_(context),
        peers_(peers),
        ports_(ports),
        leases_(leases),
        jobs_(jobs),
        lists_(lists),
        stopper_(stopper) {}

  // Answers the node's newest heartbeat, on one connection or on all.
  void send(const Node& node, PeerId peer);
  void send_on_all_paths(const Node& node);
  // Tells a daemon why the watcher does not accept it.
  void refuse(PeerId peer, const pb::Heartbeat& heartbeat, const std::string& why);
  void on_disconnected(PeerId peer) {
    launched_.erase(peer);
    foretold_.erase(peer);
  }

 private:
  void send_launches(const Node& node, PeerId peer);
  void send_standby_launches(const Node& node, PeerId peer);
  bool has_room_for_launch(PeerId peer) const;

  Context& context_;
  const Peers& peers_;
  Ports& ports_;
  Leases& leases_;
  Jobs& jobs_;
  const NodeLists& lists_;
  const ClusterStopper& stopper_;
  std::unordered_map<PeerId, std::set<AttemptId>> launched_;  // A launch is sent only once on each connection.
  std::map<PeerId, std::map<JobId, StandbyEntry>> foretold_;
};

}  // namespace sc
