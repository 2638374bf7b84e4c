// Deals with two nodes of a job that both reach the watcher, but not each other.
//
// Nodes probe their neighbors in the job. A probe that fails may only have met a firewall, or the job may not
// communicate at all, so by itself it stops nothing: it names the pair. The job is moved only if its own
// connections between the two have stalled as well, and it fits elsewhere.
#pragma once

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// Returns a pair of the open attempt's nodes that is cut at the moment. One with stalled traffic comes first.
std::optional<pb::TroubleSpot> find_cut(const Job& job);
// Names a lasting cut in a running job, moves the job if need be, and forgets the pairs that work again.
void watch_for_cuts(Context& context, const Capacity& capacity, Job& job);

}  // namespace sc
