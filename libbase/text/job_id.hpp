// Reads the id of a job or a task, as users type it.
#pragma once

#include <optional>
#include <string_view>

#include "libbase/ids.hpp"

namespace sc {

// Reads "12" or "12.3". Slurm's "12_3" is a task too.
std::optional<JobId> parse_job_id(std::string_view text);

}  // namespace sc
