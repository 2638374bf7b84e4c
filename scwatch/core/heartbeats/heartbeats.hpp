// Handles the nodes' connections. on_heartbeat() is the whole way from a heartbeat to its answer.
#pragma once

#include <unordered_map>

#include "scwatch/core/heartbeats/answers.hpp"
#include "scwatch/core/heartbeats/reports.hpp"

namespace sc {

// In each call, `name` is the node's name that the connection has proved.
class Heartbeats {
 public:
  Heartbeats(Context& context, const Peers& peers, Nodes& nodes, Ports& ports, Leases& leases,
             ClusterStopper& stopper, Reports& reports, Answers& answers)
      : context_(context),
        peers_(peers),
        nodes_(nodes),
        ports_(ports),
        leases_(leases),
        stopper_(stopper),
        reports_(reports),
        answers_(answers) {}

  void on_heartbeat(PeerId peer, const std::string& name, const pb::Heartbeat& heartbeat);
  void on_disconnected(PeerId peer, const std::string& name, bool by_its_host);
  // Returns whether the daemon on this connection has been accepted as its node.
  bool is_accepted(PeerId peer) const { return claims_.contains(peer) && claims_.at(peer).accepted; }

 private:
  // How a connection's claim to its node's name stands.
  struct Claim {
    bool accepted = false;
    bool refusal_logged = false;
  };

  void refuse(PeerId peer, const std::string& name, const pb::Heartbeat& heartbeat, const std::string& why);

  Context& context_;
  const Peers& peers_;
  Nodes& nodes_;
  Ports& ports_;
  Leases& leases_;
  ClusterStopper& stopper_;
  Reports& reports_;
  Answers& answers_;
  std::unordered_map<PeerId, Claim> claims_;
};

}  // namespace sc
