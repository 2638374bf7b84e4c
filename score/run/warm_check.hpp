// Tells whether a job can have standby interpreters at all.
#pragma once

#include <optional>
#include <string>

#include "libcomm/proto/job.pb.h"

namespace sc {

// Returns words that can follow "because", or nothing if --warm can work.
std::optional<std::string> why_always_cold(const pb::JobSpec& spec);

}  // namespace sc
