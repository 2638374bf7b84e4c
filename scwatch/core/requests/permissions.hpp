// Decides who may ask the watcher for what.
//
//   a key holder   anything
//   a user         status, events, and all that concerns the user's own jobs
//   scbcast        status and events
#pragma once

#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/state/peers.hpp"

namespace sc {

// Returns the request as it may be acted on. Its sender is replaced by the one that the channel has proved.
Result<pb::Request> authorize(const Jobs& jobs, const Peer& asker, pb::Request request);

}  // namespace sc
