// Fills in what the records of an earlier release lack, so that the core knows only the present form.
#pragma once

#include "scwatch/core/state/records.pb.h"

namespace sc {

// Returns the job's record in the present form. `spec` is null for an ended job, whose spec has been erased.
pb::JobRecord upgraded(pb::JobRecord record, const pb::JobSpec* spec);

}  // namespace sc
