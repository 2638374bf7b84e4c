// What scentry sets up for a rank inside its container: the variables, a home, and resource limits.
#pragma once

#include "scored/attempt/container_handover.hpp"

namespace sc {

// `file` has the job's variables. They go on top of the image's, but ours give way to what the image sets.
bool take_variables(int file);
void raise_limits(const Handover& handover);

}  // namespace sc
