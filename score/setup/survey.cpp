#include "score/setup/survey.hpp"

#include <algorithm>

#include "score/hosts/config_hosts.hpp"

namespace sc {
namespace {

bool has_same_store_settings(const Config& one, const Config& other) {
  return have_same_watchers(one, other) &&
         one.watch.etcd.endpoints.empty() == other.watch.etcd.endpoints.empty();
}

bool is_held_by_majority(const Survey& survey, const Config& config) {
  const auto holders = std::ranges::count_if(watcher_hosts_of(config), [&](const std::string& host) {
    const auto found = survey.find(host);
    return found != survey.end() && found->second.config &&
           has_same_store_settings(*found->second.config, config);
  });
  return static_cast<std::size_t>(holders) > config.watchers.size() / 2;
}

}  // namespace

void take_survey(HostAgents& agents, const Words& hosts, const Path& file, const std::string& text,
                 const std::string& key, Survey& survey) {
  // Nearly all hosts have the same text, which is parsed once.
  std::map<std::string, std::shared_ptr<const Config>> configs;
  for (const std::string& host : hosts) {
    if (survey.contains(host)) continue;
    agents.send(host, {"describe", text, key, host}, [&](const Words& answer) {
      const std::string& its_text = answer.at(0);
      if (!configs.contains(its_text)) {
        auto config = parse_config(its_text, file);
        configs[its_text] = config ? std::make_shared<const Config>(std::move(*config)) : nullptr;
      }
      const auto says = [&](const char* fact) {
        return std::count(answer.begin() + 1, answer.end(), fact) > 0;
      };
      survey[host] = {.machine = agents.machine(host),
                      .config_text = its_text,
                      .config = configs[its_text],
                      .has_other_key = says("other-key"),
                      .has_store = says("store"),
                      .runs_watcher = says("runs-watcher"),
                      .has_watcher_unit = says("watcher-unit"),
                      .runs_node = says("runs-node"),
                      .has_etcd = says("etcd"),
                      .has_scwatch = says("scwatch")};
    });
  }
  agents.await(hosts);
}

Words watcher_hosts_of(const Config& config) {
  Words hosts;
  for (const NodeConfig& host : hosts_of_watchers(config)) hosts.push_back(host.name);
  return hosts;
}

bool have_same_watchers(const Config& one, const Config& other) {
  // The name of a lone watcher is made up from its addresses.
  const bool is_lone = one.watchers.size() == 1;
  return std::ranges::is_permutation(one.watchers, other.watchers,
                                     [&](const WatcherConfig& left, const WatcherConfig& right) {
                                       return (is_lone || left.name == right.name) &&
                                              std::ranges::is_permutation(left.addresses, right.addresses);
                                     });
}

std::vector<Config> configs_in_force(const Survey& survey, const Config& own) {
  const Words own_watchers = watcher_hosts_of(own);
  std::vector<Config> configs;
  for (const auto& [host, facts] : survey) {
    const Config* config = facts.config.get();
    const auto is_the_same = [&](const Config& known) { return has_same_store_settings(known, *config); };
    if (config == nullptr || std::ranges::any_of(configs, is_the_same)) continue;
    if (std::ranges::count(own_watchers, host) > 0 || is_held_by_majority(survey, *config))
      configs.push_back(*config);
  }
  return configs;
}

Words store_holders(const Survey& survey, const Config& config) {
  Words hosts = watcher_hosts_of(config);
  std::erase_if(hosts, [&](const std::string& host) {
    const auto found = survey.find(host);
    return found == survey.end() || !(found->second.has_store || found->second.runs_watcher);
  });
  return hosts;
}

bool needs_move(const Survey& survey, const Config& from, const Config& to) {
  if (!from.watch.etcd.endpoints.empty() && !to.watch.etcd.endpoints.empty()) return false;
  if (has_same_store_settings(from, to)) return false;
  if (from.elects_leader() || to.elects_leader()) return true;
  // A lone watcher keeps its file when only its addresses change.
  const auto machine_of = [&](const Config& config) {
    const std::string host = watcher_hosts_of(config).front();
    return survey.contains(host) ? survey.at(host).machine : host;
  };
  return machine_of(from) != machine_of(to);
}

}  // namespace sc
