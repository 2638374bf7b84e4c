// Writes what a node is told in order to start its part of an attempt.
#pragma once

#include "scwatch/core/jobs/job.hpp"

namespace sc {

// Returns the launch for one row of the job's open attempt. It lacks the spec, which all rows share.
pb::Launch make_launch(const Config& config, const Job& job, int row);
// Returns the launch that a row would get, for a dry run. Its plan holds that row alone, at position 0, because
// the whole plan in each of thousands of launches would not fit in a reply.
pb::Launch preview_launch(const Config& config, const pb::JobSpec& spec, const pb::PlanRow& row,
                          const pb::NetworkPlan::Member& network);

}  // namespace sc
