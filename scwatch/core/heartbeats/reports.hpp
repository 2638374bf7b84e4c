// Passes what a heartbeat says about the node's attempts on to their jobs.
#pragma once

#include "scwatch/core/heartbeats/node_lists.hpp"
#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/recovery/unconfirmed.hpp"
#include "scwatch/core/state/peers.hpp"

namespace sc {

class Reports {
 public:
  Reports(Context& context, const Peers& peers, const Nodes& nodes, Leases& leases, Jobs& jobs,
          const NodeLists& lists, UnconfirmedRows& unconfirmed)
      : context_(context),
        peers_(peers),
        leases_(leases),
        jobs_(jobs),
        lists_(lists),
        unconfirmed_(unconfirmed),
        failed_cleanups_(nodes.size()) {}

  void take(Node& node, const pb::Heartbeat& heartbeat);

 private:
  // In these two, `report` is null if the node does not hold the attempt.
  void take_report(const ListEntry& entry, const pb::Heartbeat& heartbeat, const pb::AttemptReport* report);
  void take_freeze(Job& job, int row, const pb::Heartbeat& heartbeat, const pb::AttemptReport* report);
  void check_start_barrier(const ListEntry& entry, const pb::Heartbeat& heartbeat,
                           const pb::AttemptReport* report);
  void take_rank_states(Job& job, int row, const std::string& states);
  void take_cleanup_failures(const Node& node, const pb::Heartbeat& heartbeat);

  Context& context_;
  const Peers& peers_;
  Leases& leases_;
  Jobs& jobs_;
  const NodeLists& lists_;
  UnconfirmedRows& unconfirmed_;
  std::vector<std::set<AttemptId>>
      failed_cleanups_;  // Those in each node's last heartbeat, by the node's index.
};

}  // namespace sc
