// Builds the jobs' part of a status, which can run to megabytes. The core only lists a summary of each job, and
// shares it from one status to the next, so that another thread can build the reply while heartbeats go on.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libbase/time/time.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

struct ShownJob {
  std::shared_ptr<const pb::JobView> view;
  std::optional<Duration> run_time;  // It is empty for an ended job, whose view has the final run time.
};

// Returns the job with only its last few attempts, and the plan of only the last, so that a status stays small
// with thousands of nodes.
std::shared_ptr<const pb::JobView> summarize(const pb::JobView& job);

// Returns the reply with the jobs added to its status. Any thread may call it.
pb::Reply with_jobs(pb::Reply reply, std::vector<ShownJob> jobs);

}  // namespace sc
