// Reads an attempt's plan from a Launch. Only the watcher numbers ranks; all other code looks them up here.
#pragma once

#include <cstdint>

#include "libcomm/proto/job.pb.h"

namespace sc {

// The ranks of one row of a plan, which are numbered consecutively.
struct RankRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

inline void add_row(pb::Launch& launch, RankRange ranks) {
  launch.add_first_ranks(ranks.first);
  launch.add_ranks_per_node(ranks.count);
}

inline int row_count(const pb::Launch& launch) { return launch.ranks_per_node_size(); }

inline RankRange ranks_in_row(const pb::Launch& launch, int row) {
  return {launch.first_ranks(row), launch.ranks_per_node(row)};
}

// Returns the ranks that run on the node that this Launch was sent to.
inline RankRange own_ranks(const pb::Launch& launch) {
  return ranks_in_row(launch, static_cast<int>(launch.position()));
}

inline std::uint32_t world_size(const pb::Launch& launch) {
  const RankRange last = ranks_in_row(launch, row_count(launch) - 1);
  return last.first + last.count;
}

}  // namespace sc
