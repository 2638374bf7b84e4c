// Names several ranks of an attempt at once.
#pragma once

#include "libcomm/proto/status.pb.h"

namespace sc {

// Returns the node of a rank, by its number among all those of the attempt.
std::string node_of_rank(const pb::Attempt& attempt, std::uint32_t rank);
// Returns words such as "rank 2 on n2", or "ranks 0-1,3 of client on n[1-2]". The ranks must be of one role.
std::string name_ranks(const pb::JobView& job, const pb::Attempt& attempt,
                       const std::vector<std::uint32_t>& ranks);

}  // namespace sc
