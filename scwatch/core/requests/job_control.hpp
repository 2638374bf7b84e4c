// Carries out what a user asks of one job: to cancel, signal, pause or resume it, or to let go of its copies.
// What is asked of an array goes to all its tasks.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

pb::Reply control_job(Context& context, Jobs& jobs, const pb::Request& request);

}  // namespace sc
