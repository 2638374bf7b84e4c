// Asks the leading watcher whether the daemons that were started have joined the cluster.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/proto/status.pb.h"
#include "score/shell/host_messages.hpp"

namespace sc {

// How long the watchers may take to found a store, or to recover theirs, and to elect a leader.
inline constexpr Duration kLeaderLimit = 30s;

// Fails if no watcher leads within `limit`.
Result<pb::Status> fetch_status(const Path& config_file, Duration limit);
Words joined_nodes(const pb::Status& status);
// Returns what is wrong with each watcher that is not in order.
HostMessages watcher_troubles(const pb::Status& status);

struct Readiness {
  pb::Status status;
  HostMessages troubles;  // Of the awaited watchers and nodes.
};

// Waits up to `leader_limit` for a leader, and then a while for these watchers and nodes.
Result<Readiness> await_readiness(const Config& config, const Words& watchers, const Words& nodes,
                                  Duration leader_limit);

}  // namespace sc
