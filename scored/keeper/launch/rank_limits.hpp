// Sets the resource limits that ranks start with. They are the submitter's, as far as this node allows.
#pragma once

#include <sys/resource.h>

#include <vector>

#include "libcomm/proto/job.pb.h"

namespace sc {

struct RankLimit {
  int resource = 0;
  rlimit wanted{};   // Setting this may need a privilege.
  rlimit allowed{};  // This is the fallback, which needs none.
};

// Works out the limits. `open_files` is the soft limit that scored started with, for a job that brings none.
std::vector<RankLimit> plan_limits(const pb::JobSpec& spec, rlim_t open_files);
// Sets the limits. A child calls it between fork and exec, before it changes its user.
void apply_limits(const std::vector<RankLimit>& limits);

}  // namespace sc
