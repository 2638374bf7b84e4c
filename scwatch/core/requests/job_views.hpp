// Shows jobs to users. To what is stored, it adds what changes too often to be stored: when a job should start,
// and how an array's tasks stand just now.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

// Returns nothing if there is no such job, or it has been forgotten. A task of a known array always has a view.
std::optional<pb::JobView> view_of(const Context& context, Jobs& jobs, JobId id);
// Returns whether the job's revision is still this one. That costs far less than a view.
bool is_unchanged(const Jobs& jobs, JobId id, std::uint64_t revision);
// Adds the tasks of the array in `reply` that have changed since `revision`, up to a limit.
void add_changed_tasks(const Context& context, Jobs& jobs, std::uint64_t revision, pb::Reply& reply);
// Returns the jobs for a status: the latest ended ones, those yet to be fetched, and all active ones. An array
// stands for its tasks.
std::vector<ShownJob> show_jobs(const Context& context, Jobs& jobs, bool all_ended);

}  // namespace sc
