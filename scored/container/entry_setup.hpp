// Sets up a rank's variables, home folder and resource limits inside its container. It is part of scentry.
#pragma once

#include "scored/attempt/container_handover.hpp"

namespace sc {

// Sets the job's variables, which it reads from `file`, on top of the image's. A default that the runtime chose
// gives way to a setting in the image. Returns false if the file cannot be read.
bool take_variables(int file);
void raise_limits(const Handover& handover);

}  // namespace sc
