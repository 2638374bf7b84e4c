// The watcher's state as users see it.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

// Without the jobs.
pb::Status make_status(const Cluster& cluster);
// If the reply has a status, this lists the jobs beside it.
watch_effect::SendReply address_reply(Cluster& cluster, PeerId peer, pb::Reply reply);
// For a node that takes none. It continues "n3 is ".
std::string why_no_work(const Node& node);

}  // namespace sc
