// What the hosts of a cluster have: which config, which key, and a store or none. From that it follows whether
// a new config would strand the store. Only take_survey() talks to the hosts.
#pragma once

#include <map>
#include <memory>

#include "score/setup/host_agents.hpp"

namespace sc {

struct HostFacts {
  std::string machine;
  std::string config_text;
  std::shared_ptr<const Config> config;  // It is null if the host has none that parses.
  bool has_other_key = false;
  bool has_store = false;
  bool runs_watcher = false;
  bool has_watcher_unit = false;
  bool runs_node = false;
  bool has_etcd = false;
  bool has_scwatch = false;
};

// The hosts that answered, by name.
using Survey = std::map<std::string, HostFacts>;

// Asks those of `hosts` that are not in the survey yet. `text` and `key` are this host's.
void take_survey(HostAgents& agents, const Words& hosts, const Path& file, const std::string& text,
                 const std::string& key, Survey& survey);

// Returns the names of the watchers' hosts.
Words watcher_hosts_of(const Config& config);
bool have_same_watchers(const Config& one, const Config& other);
// Returns the distinct sets of watchers that may be running: those of the configs that a watcher of `own` has,
// or a majority of their own watchers. That leaves out the config of a host that was off while the watchers
// changed.
std::vector<Config> configs_in_force(const Survey& survey, const Config& own);
// Returns those of the config's watchers that have a store, or are running.
Words store_holders(const Survey& survey, const Config& config);
// Returns whether the watchers of `to` could not take the store of `from` as it is.
bool needs_move(const Survey& survey, const Config& from, const Config& to);

}  // namespace sc
