// Asks the watcher for an array's tasks, which come a page at a time.
#pragma once

#include "score/client/session.hpp"

namespace sc {

struct JobWithTasks {
  pb::JobView job;
  std::vector<pb::JobView> tasks;  // Those that have begun and are still remembered, by index.
};

// Works for any job. One that is no array has no tasks.
Result<JobWithTasks> get_with_tasks(Session& session, JobId id);
// Returns the error of a command that needs one job or task, and was given an array.
Error describe_array_refusal(JobId array);

}  // namespace sc
