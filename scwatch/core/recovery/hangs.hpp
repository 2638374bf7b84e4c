// Decides whether a job hangs, from what each of its nodes says about its ranks' progress.
#pragma once

#include "scwatch/core/jobs/job.hpp"

namespace sc {

// Stops a running job if it hangs.
void stop_if_hung(Context& context, Job& job);

}  // namespace sc
