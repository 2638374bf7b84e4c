// The jobs' part of a status, which can run to megabytes. The core only lists the jobs, sharing what has not
// changed since the last status, so that another thread can build the reply while heartbeats go on.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libbase/time/time.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

struct ShownJob {
  std::shared_ptr<const pb::JobView> view;
  std::optional<Duration> run_time;  // unless it has ended
};

// Adds the jobs to the reply's status. Any thread may call it.
pb::Reply with_jobs(pb::Reply reply, std::vector<ShownJob> jobs);

}  // namespace sc
