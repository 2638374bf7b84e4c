// Gives a job the settings of the shell that submits it.
#pragma once

#include "libbase/result.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// Adds this process's folder, umask, environment and resource limits. Call it before raising any limit.
Result<> add_caller_context(pb::JobSpec& spec);

}  // namespace sc
