// Finds the process that does a rank's work, which is often not the one that the keeper started.
#pragma once

#include <sys/types.h>

namespace sc {

// Goes down from `rank` through shells, scripts and launchers that only wait for their child.
pid_t main_process_of(pid_t rank);

}  // namespace sc
