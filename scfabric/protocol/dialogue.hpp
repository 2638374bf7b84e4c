// Takes steps from scored and answers each. Standard input is a socket that keeps messages apart.
#pragma once

#include <functional>
#include <vector>

#include "libbase/result.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/inspect.pb.h"

namespace sc {

using StepHandler = std::function<Result<pb::StepResult>(const pb::Step&)>;

// The descriptors that are readable. None if the deadline passes first, or a signal comes.
std::vector<int> readable_among(const std::vector<int>& descriptors, TimePoint deadline);

// Returns the exit code once scored hangs up. `await_step` waits for standard input, until its deadline.
int hold_dialogue(const StepHandler& handle, const std::function<void(TimePoint)>& await_step);

// The result of a step that has nothing to tell.
pb::StepResult step_done();

}  // namespace sc
