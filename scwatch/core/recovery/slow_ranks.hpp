// Reports ranks that are steadily slower than their peers. Nothing is done about them.
#pragma once

#include "scwatch/core/jobs/job.hpp"

namespace sc {

// Adds an event for ranks that this attempt has not named before.
void report_slow_ranks(Context& context, Job& job);

}  // namespace sc
