// score why --trace
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Merges the daemons' flight records into `file`, says whose are missing, and returns the exit code. A job's id
// or a node's name as the `subject` leaves out the other nodes.
int write_trace(const Path& config, const Path& file, const std::string& subject = {});

}  // namespace sc
