// Gang time-sharing, as SCore did it: jobs with --share that hold the same slots take turns, each with all its
// ranks together. A job whose slots nobody else wants keeps its turn for good.
//
// A turn ends with a freeze, which each node confirms. Only then does the next job on that node thaw. Both are
// changes of the job's record, so a watcher that takes over goes on from the same turn.
#pragma once

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// A slot is given to at most this many jobs. Each keeps its memory while it is frozen.
inline constexpr std::uint32_t kMaxSharers = 4;

// Ends the turns that have lasted their slice while another job waits, and begins those that can begin.
void take_turns(Context& context, const Capacity& capacity, const std::vector<Job*>& placed);

}  // namespace sc
