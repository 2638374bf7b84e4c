// Implements the first step of `score up --recover`, which rebuilds the store from the watchers that are left.
#pragma once

#include "score/setup/host_agents.hpp"

namespace sc {

// Leaves the store on one watcher, which founds a new etcd when it is next started. The other watchers drop
// what they have and join it by themselves. `text` and `key` are this host's. Unless `confirmed`, it asks the
// owner.
Result<> recover_store(HostAgents& agents, const Config& config, const std::string& text,
                       const std::string& key, bool confirmed);

}  // namespace sc
