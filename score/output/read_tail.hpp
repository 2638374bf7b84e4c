// Reads the last lines of a job, or of an array's tasks, from their nodes.
#pragma once

#include "score/output/job_output.hpp"

namespace sc {

inline constexpr std::uint32_t kMaxTailLines = 100'000;

// Reads the latest attempts until `options.tail` is full. Returns whether none of it is missing.
Result<bool> read_tail(Session& session, const std::vector<pb::JobView>& jobs, OutputOptions options);

}  // namespace sc
