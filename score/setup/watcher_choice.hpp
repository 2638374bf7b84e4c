// Chooses the hosts that run a cluster's watchers, and finds the addresses by which the others reach them.
#pragma once

#include "score/setup/survey.hpp"

namespace sc {

// Parses --watchers. A name that is no node of `config` is taken for a host of its own.
Result<std::vector<NodeConfig>> parse_watcher_hosts(std::string_view list, const Config& config);
// Returns the watchers of a new cluster, whose config has this host as its only one so far: this host and two
// others if three nodes have answered.
std::vector<NodeConfig> default_watcher_hosts(const Config& config, const Survey& survey);
// Checks that the hosts are distinct, and that those which have answered have the programs that they need.
Result<> check_watcher_hosts(const std::vector<NodeConfig>& hosts, const Config& config, const Survey& survey);
// Checks that no two of the hosts have the same state folder, as they do in a shared home. `text` is the
// config.
Result<> check_own_state_folders(HostAgents& agents, const std::vector<NodeConfig>& hosts,
                                 const std::string& text);

// Returns a watcher for each host. It has the addresses that `config` has for that host, and whichever others
// it takes for every host of the survey to reach it. A watcher of `previous` keeps its addresses unless it
// needs more.
Result<std::vector<WatcherConfig>> find_watcher_addresses(HostAgents& agents, const Survey& survey,
                                                          const std::vector<NodeConfig>& hosts,
                                                          const Config& config,
                                                          const std::optional<Config>& previous);

}  // namespace sc
