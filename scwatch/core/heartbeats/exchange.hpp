// Relays an attempt's all-gather. Going through the watcher, it needs no route between the nodes.
#pragma once

#include "scwatch/core/jobs/job.hpp"

namespace sc {

// Takes one row's part of a round, which came from `peer`. If that completes it, sends out all parts.
void relay_part(Context& context, Job& job, int row, PeerId peer, const pb::Exchange& part);

}  // namespace sc
