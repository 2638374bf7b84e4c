// Decides when the ranks of an attempt that had no lease are gone from a node that did not confirm their stop.
//
// No timeout ends such ranks, so the job's next attempt needs a proof. Meanwhile the job waits in the queue,
// where it holds up no other. The rows that still lack their proof are stored with it.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

class UnconfirmedRows {
 public:
  UnconfirmedRows(const Context& context, const Leases& leases, Jobs& jobs)
      : context_(context), leases_(leases), jobs_(jobs) {}

  // Takes the proofs that need no heartbeat, and notes whose heartbeats are awaited.
  void check();
  void take(const Node& node, const pb::Heartbeat& heartbeat);

 private:
  const Context& context_;
  const Leases& leases_;
  Jobs& jobs_;
  std::multimap<std::size_t, std::pair<JobId, int>> awaited_;  // Jobs and their rows, by the node's index.
};

// Returns the unconfirmed rows on a host that no longer goes by this name, or whose name has left the config.
std::vector<std::pair<Job*, int>> rows_on_former_host(Jobs& jobs, std::string_view name);

}  // namespace sc
