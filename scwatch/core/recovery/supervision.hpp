// Decides whether a job that is running or paused is done, runs on, pauses, or must stop.
#pragma once

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// Returns why a row's node will never report on the attempt, or an empty string if it still can.
std::string why_out_of_reach(const Job& job, int row);

// Asks for a lease for each attempt that has none, although the config has since given its job a node to move
// to.
void lease_movable_jobs(Jobs& jobs, const Capacity& capacity);

// Does at most one thing to the job, which may be to end it. If that changes anything, another pass follows.
void supervise(Context& context, Jobs& jobs, const Capacity& capacity, Job& job);

}  // namespace sc
