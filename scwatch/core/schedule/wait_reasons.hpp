// Puts into words what a job waits for. A change of a reason costs a commit, so each names only what stays the
// same while the queue moves on: the job straight ahead, and an array in place of its tasks.
#pragma once

#include "scwatch/core/schedule/forecast.hpp"

namespace sc {

// Names the job ahead of this one that waits for the same nodes, or else those that hold them.
std::string describe_slot_wait(const Context& context, const Capacity& capacity, const Forecast& forecast,
                               const Job& job);
std::string describe_wait_behind(const pb::JobSpec& spec, JobId ahead);
// Names the jobs that have yet to leave these nodes.
std::string describe_leavers(const Capacity& capacity, const Forecast& forecast, const Layout& layout);
// Says why an array, or a task of one, wants no start.
std::string describe_idle_array(const Job& job);

}  // namespace sc
