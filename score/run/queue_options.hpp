// Parses the options of `score run` that say how a job waits. Each error continues a sentence about the value.
#pragma once

#include "libbase/result.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

Result<std::int32_t> parse_priority(std::string_view text);
// Reads indexes as Slurm does, such as "0-19", "1,3,7-9" or "0-100:10%4".
Result<pb::ArraySpec> parse_array(std::string_view text);
// Adds the jobs of a list such as "12,14" to those that the job runs after.
Result<> add_earlier_jobs(pb::JobSpec& job, std::string_view text);

}  // namespace sc
