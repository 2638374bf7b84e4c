// What a job takes along from the shell that submits it.
#pragma once

#include "libbase/result.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

// Adds this process's folder, umask, environment and resource limits. Call it before raising any limit.
Result<pb::JobSpec> add_surroundings(pb::JobSpec spec);

}  // namespace sc
