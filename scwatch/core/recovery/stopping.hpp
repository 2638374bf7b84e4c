// Sees a stop through: waits until the attempt is over on every node, and then restarts the job or ends it.
#pragma once

#include <set>

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// Does what is due for a job that is stopping, which may be to end it. Adds to `to_fence` the nodes on which
// fence_command should run for it.
void advance_stop(Context& context, const Leases& leases, Jobs& jobs, const Capacity& capacity, Job& job,
                  std::set<const Node*>& to_fence);

}  // namespace sc
