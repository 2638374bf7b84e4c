// Keeps a job's run time true across the times when no watcher ran.
//
// A leased job is frozen then, and any other runs on. The wall clock cannot say for how long, since it may have
// been stepped, so each node's own clock is stored with the run time, and compared with itself afterwards.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

// Fills in the job's record, for a commit.
void store_run_time(Cluster& cluster, Job& job);
// After the job's watches have been made.
void restore_run_time(const Cluster& cluster, Job& job);
// The first heartbeat from the node at `position` tells how long its ranks ran on without a watcher.
void take_run_time(Cluster& cluster, Job& job, int position, const pb::Heartbeat& beat);
// This watcher did not run for `stall`, so it renewed no lease.
void discount_stall(Cluster& cluster, Duration stall);

}  // namespace sc
