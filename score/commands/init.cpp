// Implements `score init`, which writes a config and a key and copies them to the hosts, and `score keygen`.
#include <algorithm>

#include "libbase/os/process.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/auth/cluster_key.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/setup/cluster_files.hpp"
#include "score/setup/config_draft.hpp"
#include "score/setup/config_text.hpp"
#include "score/setup/watcher_change.hpp"
#include "score/setup/watcher_choice.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

// Replaces "localhost" with this host's name, because every host would take such a node for itself.
Hosts name_this_host(Hosts hosts) {
  const std::string own = host_name();
  const auto here = std::ranges::find(hosts, "localhost", &HostEntry::host);
  if (hosts.size() == 1 || here == hosts.end() || !is_host_name(own)) return hosts;
  if (std::ranges::count(hosts, own, &HostEntry::host) == 0) {
    here->host = own;
  } else {
    hosts.erase(here);
  }
  return hosts;
}

bool has_these_nodes(const Path& file, const Hosts& hosts) {
  const auto config = load_config(file);
  return config && std::ranges::equal(config->nodes, hosts, {}, &NodeConfig::name, &HostEntry::node_name) &&
         std::ranges::equal(config->nodes, hosts, {}, &NodeConfig::slots, &HostEntry::slots);
}

// Settles the watchers of a config, which is either a draft or this host's file, and takes it to the hosts.
// Nothing is written until the hosts have shown that this strands no store.
class Initializer {
 public:
  Initializer(const InitOptions& options, std::optional<ConfigDraft> draft, Config config, std::string text)
      : options_(options),
        draft_(std::move(draft)),
        config_(std::move(config)),
        text_(std::move(text)),
        agents_(config_) {
    if (auto previous = load_config(config_.file)) previous_ = std::move(*previous);
    key_ = read_file(config_.key_file).value_or("");
    for (const HostMessage& trouble : draft_ ? draft_->absent : HostMessages()) agents_.give_up(trouble);
  }

  int run() {
    const auto named =
        options_.watchers ? parse_watcher_hosts(*options_.watchers, config_) : std::vector<NodeConfig>();
    if (!named) return report(named.error(), kExitUsage);
    Words hosts = agents_.add(hosts_of(config_));
    std::ranges::copy(agents_.add(*named), std::back_inserter(hosts));
    if (previous_) std::ranges::copy(agents_.add(hosts_of_watchers(*previous_)), std::back_inserter(hosts));
    survey(hosts);
    const auto started = settle_watchers(*named).and_then([this] { return apply(); });
    print_host_notes(agents_.troubles());
    if (!started) return report(started.error(), kExitFailure);
    // A former watcher that is no longer part of the cluster may well be gone.
    const auto has_trouble = [this](const NodeConfig& host) { return agents_.has_trouble(host.name); };
    if (std::ranges::any_of(hosts_of(config_), has_trouble)) {
      const std::string option = options_.watchers ? " --watchers " + shell_quote(*options_.watchers) : "";
      return report({fmt::format("once that is mended, run `score init{}` again", option)}, kExitFailure);
    }
    if (*started) return 0;
    print_note(find_config({}) == config_.file ? "start the cluster with `score up`"
                                               : fmt::format("start the cluster with `score up -c {}`",
                                                             shell_quote(config_.file.native())));
    return 0;
  }

 private:
  void survey(Words hosts) {
    std::ranges::sort(hosts);
    hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
    take_survey(agents_, hosts, config_.file, text_, key_, survey_);
  }

  // A new list of hosts does not change the watchers of a cluster that exists.
  std::vector<NodeConfig> kept_watcher_hosts(const Config& previous) const {
    const std::vector<NodeConfig> hosts = hosts_of_watchers(previous);
    // A lone watcher that is no node is known only by its address, which may have changed.
    const bool is_lone_and_here = hosts.size() == 1 && previous.find_node(hosts.front().name) == nullptr &&
                                  !survey_.contains(hosts.front().name) &&
                                  !store_holders(survey_, config_).empty();
    return is_lone_and_here ? hosts_of_watchers(config_) : hosts;
  }

  Result<> settle_watchers(std::vector<NodeConfig> hosts) {
    if (hosts.empty() && !draft_) return {};
    if (hosts.empty())
      hosts = previous_ ? kept_watcher_hosts(*previous_) : default_watcher_hosts(config_, survey_);
    if (auto apart = check_own_state_folders(agents_, hosts, text_); !apart) {
      if (options_.watchers || previous_) return apart;
      print_note(apart.error().message);
      hosts.resize(1);
    }
    // The draft has the addresses of a lone watcher on this host.
    if (draft_ && hosts.size() == 1 && hosts.front().name == watchers_host(config_).name) return {};
    const auto watchers = check_watcher_hosts(hosts, config_, survey_).and_then([&] {
      return find_watcher_addresses(agents_, survey_, hosts, config_, previous_);
    });
    if (!watchers) return fail(watchers.error());
    if (draft_) add_addresses_to_nodes(*draft_, *watchers);
    Config wanted;
    wanted.watchers = *watchers;
    if (have_same_watchers(config_, wanted)) return {};
    // watch.address has no room for the name of a host that is neither a node nor this one.
    const std::string& first = hosts.front().name;
    const bool as_address =
        hosts.size() == 1 && (config_.find_node(first) != nullptr || names_this_host(first));
    return with_watchers(text_, *watchers, as_address).and_then([this](const std::string& text) {
      text_ = text;
      return parse_config(text_, config_.file).map([this](const Config& config) { config_ = config; });
    });
  }

  // `score` fetches output from the nodes themselves, so a host that needs another address for a watcher needs
  // it for that node too.
  void add_addresses_to_nodes(ConfigDraft& draft, const std::vector<WatcherConfig>& watchers) {
    for (Member& member : draft.members) {
      const auto watcher = std::ranges::find(watchers, member.host.node_name(), &WatcherConfig::name);
      if (watcher == watchers.end()) continue;
      for (const Address& address : watcher->addresses) {
        if (address.host != member.hello.own_host) member.more_addresses.push_back(address.host);
      }
    }
    text_ = draft.text();
  }

  // Returns whether the daemons were started.
  Result<bool> apply() {
    std::vector<Config> earlier = configs_in_force(survey_, previous_.value_or(config_));
    if (previous_) earlier.push_back(*previous_);
    for (const Config& config : earlier) {
      // A watcher that did not answer the first time is not asked again.
      survey(agents_.add(hosts_of_watchers(config)));
      if (const auto safe = check_keeps_store(config); !safe) return fail(safe.error());
    }
    if (const auto made = provide_key(); !made) return fail(made.error());
    const bool has_new_addresses = draft_ && previous_ && needs_move(survey_, *previous_, config_) &&
                                   !store_holders(survey_, *previous_).empty();
    if (!previous_ || !(options_.watchers || has_new_addresses)) return distribute().map([] { return false; });
    return read_config_text(config_.file)
        .and_then([&](const std::string& earlier_text) {
          return change_watchers(agents_, survey_,
                                 {earlier, earlier_text, config_, text_, key_, options_.force});
        })
        .map([this](bool started) {
          note_watchers();
          return started;
        });
  }

  // Refuses to go on if the store of the watchers of `earlier` would be left behind, or become unreadable.
  Result<> check_keeps_store(const Config& earlier) const {
    const Words holders = store_holders(survey_, earlier);
    const bool is_ours = previous_ && have_same_watchers(earlier, *previous_);
    const bool will_move = previous_ && (options_.watchers || (draft_ && is_ours));
    const bool must_move = needs_move(survey_, earlier, config_);
    const std::string theirs = fold_hostlist(watcher_hosts_of(earlier));
    if (holders.empty()) {
      if (must_move && !will_move && options_.force)
        print_note(fmt::format("the watchers were on {}, and no store was found there to keep", theirs));
      return {};
    }
    const bool has_other_key = std::ranges::any_of(
        holders, [this](const std::string& host) { return survey_.at(host).has_other_key; });
    if (has_other_key && (must_move || earlier.elects_leader())) {
      return fail(
          "{0} keeps the store of a cluster with another key. If this host belongs to it, run `score up` "
          "there, "
          "which brings this host its files. To give that cluster up, shut it down, and delete {1} on {0}",
          fold_hostlist(holders), (earlier.state_dir / "scwatch").native());
    }
    if (draft_ && (earlier.state_dir != config_.state_dir || !earlier.watch.etcd.endpoints.empty())) {
      return fail(
          "a new config would lose cluster.state_dir or watch.etcd, and with it the store; edit the [[node]] "
          "sections instead, and run `score init --force`");
    }
    if (!must_move || will_move) return {};
    return fail(
        "the store is kept by the watchers on {}, and this host's config has other watchers or addresses. To "
        "move "
        "it, run `score init --watchers {}`. If this host's config is out of date, run `score init --force` on "
        "{}",
        theirs, shell_quote(join(watcher_hosts_of(config_), ",")), holders.front());
  }

  Result<> provide_key() {
    if (access(config_.key_file.c_str(), F_OK) != 0) {
      std::error_code ignored;
      std::filesystem::create_directories(config_.file.parent_path(), ignored);
      if (auto made = ClusterKey::generate(config_.key_file); !made) return made;
      print_note("wrote " + config_.key_file.native());
    }
    return read_key_text(config_).map([this](const std::string& key) { key_ = key; });
  }

  Result<> distribute() {
    if (draft_) {
      // The config holds no secret, and every user's `score` reads it.
      if (auto written = put_file(config_.file, text_); !written) return written;
      print_note("wrote " + config_.file.native());
    }
    const Words done = agents_.ask_all(agents_.add(hosts_of(config_)),
                                       {"put", text_, key_, options_.force ? "replace" : "refuse"});
    if (!done.empty()) print_note("the config and the key are on " + fold_hostlist(done));
    note_watchers();
    return {};
  }

  void note_watchers() const {
    const std::string hosts = fold_hostlist(watcher_hosts_of(config_));
    if (config_.watchers.size() > 1) return print_note("the watchers are on " + hosts);
    const bool could_have_more = !options_.watchers && config_.nodes.size() >= 3;
    print_note(fmt::format(
        "the only watcher is on {}{}", hosts,
        could_have_more ? "; to survive the loss of any host, name three with `score init --watchers`" : ""));
  }

  const InitOptions& options_;
  std::optional<ConfigDraft> draft_;
  Config config_;
  std::string text_;
  HostAgents agents_;
  std::optional<Config> previous_;  // This host's file, as it was before the command.
  std::string key_;                 // It is empty while this host has none.
  Survey survey_;
};

int initialize(const Path& file, const InitOptions& options, const std::optional<ConfigDraft>& draft) {
  const auto text = draft ? draft->text() : read_config_text(file);
  const auto config = text.and_then([&](const std::string& bytes) { return parse_config(bytes, file); });
  if (!config) return report(config.error(), kExitUsage);
  return Initializer(options, draft, *config, *text).run();
}

}  // namespace

int init_cluster(const Path& config, const InitOptions& options) {
  const auto hosts = read_hosts(options.hosts).map(name_this_host);
  if (!hosts) return report(hosts.error(), kExitUsage);
  const auto chosen = chosen_remote_shell(options.hosts);
  if (!chosen) return report(chosen.error(), kExitUsage);
  std::error_code ignored;
  const Path file =
      std::filesystem::absolute(find_config(config).value_or(users_config_file()), ignored).lexically_normal();
  const bool exists = access(file.c_str(), F_OK) == 0;
  if (hosts->empty()) {
    if (exists) return initialize(file, options, {});
    return report({"name the cluster's hosts, as in `score init -H a,b,c`"}, kExitUsage);
  }
  if (exists && !options.force) {
    if (!options.hosts.remote_shell && has_these_nodes(file, *hosts)) return initialize(file, options, {});
    return report(
        {fmt::format("{} already exists; give --force to replace it, or -c FILE for another", file.native())},
        kExitFailure);
  }
  const Words shell = chosen->value_or(Config().remote_shell);
  const auto shell_to_keep = lasting_shell(shell, *hosts);
  if (!shell_to_keep) return report(shell_to_keep.error(), kExitUsage);
  const auto draft = draft_config(*hosts, shell, *shell_to_keep);
  return draft ? initialize(file, options, *draft) : report(draft.error(), kExitFailure);
}

int make_key(const Path& file) {
  if (const auto made = ClusterKey::generate(file); !made) return report(made.error(), kExitFailure);
  print_note(fmt::format("wrote {}; copy it to every node, readable only by its owner", file.native()));
  return 0;
}

}  // namespace sc
