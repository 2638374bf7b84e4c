// Implements `score up`, which starts those daemons of a lasting cluster that are not running.
#include <algorithm>
#include <map>

#include "libbase/text/hostlist.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/setup/cluster_files.hpp"
#include "score/setup/readiness.hpp"
#include "score/setup/recovery.hpp"
#include "score/setup/survey.hpp"

namespace sc {
namespace {

// The watchers are started first, so that nodes that are already connected to them need no login. The other
// nodes wait at most this long for that.
constexpr Duration kWatcherHeadStart = 2s;
// With too few watchers there is hardly a chance of a leader, so it is awaited only this long.
constexpr Duration kSlimChanceLimit = 3s;

class Starter {
 public:
  Starter(const Config& config, std::string text, std::string key, const UpOptions& options)
      : config_(config),
        text_(std::move(text)),
        key_(std::move(key)),
        options_(options),
        agents_(config),
        hosts_(agents_.add(hosts_of(config))),
        watchers_(watcher_hosts_of(config)) {}

  int run() {
    if (options_.no_at_boot) return stop_starting_at_boot();
    const auto recovered =
        options_.recover ? recover_store(agents_, config_, text_, key_, options_.confirmed) : Result<>();
    if (!recovered) {
      print_host_notes(agents_.troubles());
      return report(recovered.error(), recovered.error().code == EINVAL ? kExitUsage : kExitFailure);
    }
    // This comes before the start, so that the daemons run as they will after a reboot.
    const bool starts_at_boot = !options_.at_boot || start_at_boot();
    for (std::size_t index = 0; index < watchers_.size(); ++index) {
      restore_files(watchers_[index]);
      start(watchers_[index], "scwatch", config_.watchers[index].name);
      start(watchers_[index], "scbcast", "");
      if (config_.find_node(watchers_[index]) != nullptr) start(watchers_[index], "scored", watchers_[index]);
    }
    for (const std::string& node : other_nodes_to_start()) {
      restore_files(node);
      start(node, "scored", node);
    }
    agents_.await(hosts_);
    print_deeds();
    const int code = conclude();
    return starts_at_boot ? code : kExitFailure;
  }

 private:
  // A host whose disk was wiped has lost them.
  void restore_files(const std::string& host) {
    agents_.send(host, {"put", text_, key_, "keep"}, [this, host](const Words& answer) {
      if (!answer.empty()) deeds_["put the config and the key back"].push_back(host);
    });
  }

  void start(const std::string& host, const std::string& program, const std::string& name) {
    agents_.send(host, {"start", program, name}, [this, host, program, name](const Words& answer) {
      running_[program].push_back(name);
      if (!answer.empty()) deeds_["started " + program].push_back(host);
    });
  }

  Words other_nodes_to_start() {
    Words nodes = hosts_;
    std::erase_if(nodes, [this](const std::string& host) { return std::ranges::count(watchers_, host) > 0; });
    if (nodes.empty()) return nodes;
    agents_.await(watchers_, kWatcherHeadStart);
    if (running_["scwatch"].size() == deeds_["started scwatch"].size()) return nodes;
    const Words joined = fetch_status(config_.file, 500ms).map(joined_nodes).value_or(Words());
    std::erase_if(nodes, [&](const std::string& node) { return std::ranges::count(joined, node) > 0; });
    return nodes;
  }

  // Returns whether every host will start its daemons.
  bool start_at_boot() {
    for (const std::string& host : hosts_) restore_files(host);
    agents_.await(hosts_);
    std::map<std::string, std::string> by_machine;
    std::size_t count = 0;
    // The nodes come first, so a watcher's other name for the same host is the one that is skipped.
    for (const std::string& host : hosts_) {
      if (agents_.has_trouble(host)) continue;
      const bool is_node = config_.find_node(host) != nullptr;
      const std::string& first = by_machine.try_emplace(agents_.machine(host), host).first->second;
      if (first == host) {
        agents_.send(host, {"at-boot", is_node ? host : ""}, [this, host, &count](const Words& answer) {
          deeds_["the daemons start at boot, by " + answer.at(0) + ","].push_back(host);
          ++count;
        });
      } else if (is_node) {
        agents_.add_trouble(
            {host, fmt::format("it is on the host of {}, and only one node a host starts at boot", first)});
      } else {
        ++count;
      }
    }
    agents_.await(hosts_);
    return count == hosts_.size();
  }

  int stop_starting_at_boot() {
    deeds_["the daemons no longer start at boot"] = agents_.ask_all(hosts_, {"no-at-boot"});
    print_deeds();
    print_host_notes(agents_.troubles());
    return agents_.troubles().empty() ? 0 : kExitFailure;
  }

  // Returns those of `hosts` that are the cluster's, in the config's order.
  Words in_order(const Words& hosts) const {
    Words ordered = hosts_;
    std::erase_if(ordered, [&](const std::string& host) { return std::ranges::count(hosts, host) == 0; });
    return ordered;
  }

  void print_deeds() const {
    for (const auto& [deed, hosts] : deeds_) {
      if (!hosts.empty()) print_note(fmt::format("{} on {}", deed, fold_hostlist(in_order(hosts))));
    }
  }

  int conclude() {
    const Words& watchers = running_["scwatch"];
    const bool are_enough =
        watchers.size() > (config_.runs_own_etcd() && !options_.recover ? watchers_.size() / 2 : 0);
    const auto readiness =
        await_readiness(config_, watchers, running_["scored"], are_enough ? kLeaderLimit : kSlimChanceLimit);
    if (readiness) {
      for (const HostMessage& trouble : readiness->troubles) agents_.add_trouble(trouble);
    }
    print_host_notes(agents_.troubles());
    if (!readiness) return report(readiness.error(), kExitFailure);
    const pb::Status& status = readiness->status;
    if (!status.watchers().warning().empty()) print_note(status.watchers().warning());
    const Words nodes = in_order(joined_nodes(status));
    const int code =
        print_result(fmt::format("{} of {} up{}{}\n", nodes.size(), count_of(config_.nodes.size(), "node"),
                                 nodes.empty() ? "" : ": ", fold_hostlist(nodes)));
    // For a recovery, the owner has said that the hosts which do not answer are off.
    const bool is_whole =
        options_.recover || (nodes.size() == config_.nodes.size() && watcher_troubles(status).empty());
    return is_whole && readiness->troubles.empty() ? code : kExitFailure;
  }

  const Config& config_;
  std::string text_;
  std::string key_;
  const UpOptions& options_;
  HostAgents agents_;
  Words hosts_;
  Words watchers_;                        // The watchers' hosts.
  std::map<std::string, Words> running_;  // The names of the nodes and watchers that run, by program.
  std::map<std::string, Words> deeds_;    // The hosts, by what was done there.
};

}  // namespace

int bring_cluster_up(const Path& config_file, const UpOptions& options) {
  if (!find_config(config_file))
    return report({"no config found; make one with `score init -H HOSTS`, or give --config FILE"}, kExitUsage);
  const auto config = load_config(config_file);
  if (!config) return report(config.error(), kExitUsage);
  const auto text = read_config_text(config->file);
  if (!text) return report(text.error(), kExitUsage);
  const auto key = read_key_text(*config);
  if (!key) return report(key.error(), kExitUsage);
  if (options.recover && !config->runs_own_etcd()) {
    return report(
        {"--recover is for several watchers that keep the store themselves, which this config does not have; "
         "run `score up` without it"},
        kExitUsage);
  }
  return Starter(*config, *text, *key, options).run();
}

}  // namespace sc
