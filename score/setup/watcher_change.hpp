// Gives a cluster that exists other watchers, and keeps its jobs, drains and history.
//
// All that can be checked is checked first, and every login is made first, because leased jobs freeze while no
// watcher leads. Then the store is transferred, the config is written, and the daemons are reloaded or started.
// This host's config is written last, so that a command that was killed still knows the old watchers.
#pragma once

#include "score/setup/survey.hpp"

namespace sc {

struct WatcherChange {
  std::vector<Config> earlier;  // The configs in force.
  std::string earlier_text;     // This host's config as it is on disk.
  Config config;
  std::string text;
  std::string key;
  bool force = false;
};

// Returns whether the daemons were started, as they are if any was running. The agents note each host's
// trouble.
Result<bool> change_watchers(HostAgents& agents, const Survey& survey, const WatcherChange& change);

}  // namespace sc
