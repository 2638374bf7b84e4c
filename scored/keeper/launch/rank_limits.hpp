// The resource limits that ranks start with: the caller's, as far as this node allows.
#pragma once

#include <sys/resource.h>

#include <vector>

#include "libcomm/proto/job.pb.h"

namespace sc {

struct RankLimit {
  int resource = 0;
  rlimit wanted{};   // may need a privilege
  rlimit allowed{};  // never does
};

// `open_files` is the soft limit that scored started with, for a job that brings none.
std::vector<RankLimit> plan_limits(const pb::JobSpec& spec, rlim_t open_files);
// For a child between fork and exec, before it changes its user.
void apply_limits(const std::vector<RankLimit>& limits);

}  // namespace sc
