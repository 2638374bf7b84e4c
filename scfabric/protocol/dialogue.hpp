// Takes steps from scored and answers each. Standard input is a socket that keeps messages apart.
#pragma once

#include <functional>
#include <vector>

#include "libbase/result.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/inspect.pb.h"

namespace sc {

using StepHandler = std::function<Result<pb::StepResult>(const pb::Step&)>;

// Waits, and returns the descriptors that are readable. It returns none if the deadline or a signal comes
// first.
std::vector<int> readable_among(const std::vector<int>& descriptors, TimePoint deadline);

// Answers steps until scored hangs up, and returns the exit code. `await_step` must wait until standard input
// is readable or the deadline that it is given has passed.
int hold_dialogue(const StepHandler& handle, const std::function<void(TimePoint)>& await_step);

// Returns the result of a step that has nothing to report.
pb::StepResult step_done();

}  // namespace sc
