// Decides what a watcher does about its part of the store: keep it, found a store, or join the others'.
//
// The one thing that must never happen is that a watcher whose disk was wiped starts a second, empty store. So
// a store is founded only when every watcher has said that it has none, or on the owner's own command.
#pragma once

#include "libbase/config/config.hpp"
#include "scwatch/core/state/election.pb.h"

namespace sc {

// The upper half of a term is the generation of the store, so that terms go on growing when it is moved.
constexpr std::uint32_t generation_of(std::uint64_t term) { return static_cast<std::uint32_t>(term >> 32U); }
constexpr std::uint64_t first_term_of(std::uint32_t generation) { return std::uint64_t{generation} << 32U; }

struct StoreStep {
  enum class Action : std::uint8_t {
    kWait,
    kKeep,    // Go on as a member.
    kFound,   // Make a new store of the generation in `store`, from this host's file if it has one.
    kJoin,    // Become a member of `store`.
    kRetire,  // Put this host's member aside, because `store` has taken the place of its store.
  };

  Action action = Action::kWait;
  pb::Holding store;
  std::string trouble;  // What to tell the owner, if anything.
};

// `others` are the reports of the other watchers that are in reach.
StoreStep choose_store_step(const Config& config, const std::string& own_name, const pb::Holding& own,
                            const std::vector<pb::WatcherReport>& others);

}  // namespace sc
