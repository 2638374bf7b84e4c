// The deadline of the barrier in which an attempt's keepers meet before any rank starts.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

// Takes a heartbeat from the node at `position`, and stops the job if that node has kept the others waiting for
// too long. `report` is null if the node does not hold the attempt yet.
void check_start_barrier(Cluster& cluster, Job& job, int position, const pb::Heartbeat& beat,
                         const pb::AttemptReport* report);

}  // namespace sc
