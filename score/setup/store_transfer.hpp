// Takes the store from the watchers that have it, and leaves it on one host, whose next scwatch starts from it.
//
// An export marks a host's store as unusable and can be repeated, and an import is exported again like any
// store. So a transfer that was killed at any point can be run again, and still finds the latest store.
#pragma once

#include "score/setup/host_agents.hpp"

namespace sc {

// At least `needed` of these hosts must be exported. Then one of them has every commit, and the rest can make
// none.
struct Quorum {
  Words hosts;
  std::size_t needed = 0;

  bool is_met_by(const Words& present) const;
};

struct StoreTransfer {
  Words sources;  // The hosts whose stores count.
  Words targets;  // The hosts that may take the store. One that is no source loses the use of what it has.
  std::vector<Quorum> quorums;
};

// Stops scwatch on the sources and targets, which must have been claimed. Returns the host that then has the
// store, or nothing if no source had one.
Result<std::optional<std::string>> transfer_store(HostAgents& agents, const StoreTransfer& transfer);

}  // namespace sc
