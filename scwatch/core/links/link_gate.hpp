// The link gate: no attempt starts, and no restart of the cluster ends, on ports that are not yet stable.
#pragma once

#include "libbase/time/stability_poller.hpp"
#include "scwatch/core/links/ports.hpp"

namespace sc {

// One wait at the gate, of a job or of a restart.
class LinkGate {
 public:
  LinkGate(Context& context, Ports& ports) : context_(context), ports_(ports) {}

  // Returns the names of the ports that `members` still wait for, or none if they may go ahead. A node that has
  // been waited for for `limit` is set aside as unstable, and the caller must then choose its members again.
  Words poll(const std::vector<Node*>& members, Duration limit);

 private:
  struct Wait {
    StabilityPoller poller;
    TimePoint began;
  };

  void wait_for(Node& node, const std::vector<const PortWatch*>& unstable, Duration limit);

  Context& context_;
  Ports& ports_;
  std::map<const Node*, Wait> waits_;
};

// Returns whether an attempt on these nodes would pass the gate at once.
bool have_stable_links(Ports& ports, const std::vector<const Node*>& members);

// Returns whether a node with unstable ports can serve all the same, because their cables lead only to nodes
// that no job will be given with it. If both ends of a cable are unstable, the first by name serves.
bool can_do_without_bad_ports(const NodeLinks& links);

// Takes back the unstable nodes whose ports have been quiet for long enough.
void readmit_settled_nodes(Context& context, Nodes& nodes, Ports& ports);

}  // namespace sc
