#include "score/setup/watcher_change.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/hostlist.hpp"
#include "score/client/report.hpp"
#include "score/setup/cluster_files.hpp"
#include "score/setup/config_text.hpp"
#include "score/setup/readiness.hpp"
#include "score/setup/store_transfer.hpp"

namespace sc {
namespace {

class WatcherChanger {
 public:
  WatcherChanger(HostAgents& agents, const Survey& survey, const WatcherChange& change)
      : agents_(agents), survey_(survey), change_(change), watchers_(watcher_hosts_of(change.config)) {
    for (const std::string& host : survey | std::views::keys) present_.push_back(host);
    if (any_host(&HostFacts::runs_watcher)) status_ = fetch_status(change.config.file, 1s);
  }

  Result<bool> run() {
    const bool transfers = needs_transfer();
    const StoreTransfer transfer = plan_transfer();
    const auto ready = check_configs()
                           .and_then([&] { return transfers ? check_quorums(transfer) : Result<>(); })
                           .and_then([&] { return claim_hosts(transfer); });
    if (!ready) return fail("{}; nothing was changed", ready.error().message);
    const auto written = (transfers ? move_store(transfer) : stop_former_watchers(transfer)).and_then([this] {
      return write_config();
    });
    if (!written)
      return fail("{}; watchers are stopped, so mend that, and run this command again",
                  written.error().message);
    const bool was_running = any_host(&HostFacts::runs_watcher) || any_host(&HostFacts::runs_node);
    if (any_host(&HostFacts::has_watcher_unit)) give_watchers_units();
    if (was_running) start_daemons(transfers);
    agents_.await(present_);
    return was_running ? await_daemons().map([] { return true; }) : false;
  }

 private:
  bool any_host(bool HostFacts::* fact) const {
    return std::ranges::any_of(survey_ | std::views::values, fact);
  }

  // Returns one name for each host, since a watcher may go by its name in one config and by its address in
  // another.
  std::string one_name_for(const std::string& host) const {
    if (!survey_.contains(host)) return host;
    const auto is_the_same = [&](const std::string& other) {
      return survey_.contains(other) && survey_.at(other).machine == survey_.at(host).machine;
    };
    const auto watcher = std::ranges::find_if(watchers_, is_the_same);
    return watcher != watchers_.end() ? *watcher : *std::ranges::find_if(present_, is_the_same);
  }

  // A cluster whose configs have the new watchers already may still be in the middle of a transfer that was
  // killed.
  bool needs_transfer() const {
    const auto is_other = [this](const Config& earlier) {
      return needs_move(survey_, earlier, change_.config);
    };
    if (std::ranges::any_of(change_.earlier, is_other)) return true;
    return change_.config.watch.etcd.endpoints.empty() && !(status_ && watcher_troubles(*status_).empty());
  }

  Quorum quorum_of(const Config& earlier) const {
    Quorum quorum{.needed = earlier.runs_own_etcd() ? (earlier.watchers.size() / 2) + 1 : 1};
    const Words hosts = watcher_hosts_of(earlier);
    Words heard;
    for (std::size_t index = 0; index < hosts.size(); ++index) {
      quorum.hosts.push_back(one_name_for(hosts[index]));
      const auto is_heard = [&](const pb::WatcherView& view) {
        return view.name() == earlier.watchers[index].name && view.state() != pb::WatcherView::LOST;
      };
      if (status_ && std::ranges::any_of(status_->watchers().all(), is_heard))
        heard.push_back(quorum.hosts.back());
    }
    // After `score up --recover`, a minority leads, and then has all of the store.
    const bool minority_leads = !heard.empty() && heard.size() < quorum.needed &&
                                std::cmp_equal(status_->watchers().all_size(), hosts.size());
    return minority_leads ? Quorum{heard, heard.size()} : quorum;
  }

  StoreTransfer plan_transfer() const {
    StoreTransfer transfer{.targets = watchers_};
    Words sources;
    for (const Config& earlier : change_.earlier) {
      transfer.quorums.push_back(quorum_of(earlier));
      std::ranges::copy(watcher_hosts_of(earlier), std::back_inserter(sources));
    }
    for (const auto& [host, facts] : survey_) {
      const bool is_source = facts.runs_watcher || std::ranges::count(sources, host) > 0;
      if (is_source && std::ranges::count(transfer.sources, one_name_for(host)) == 0)
        transfer.sources.push_back(one_name_for(host));
    }
    return transfer;
  }

  Result<> check_configs() const {
    for (const std::string& host : watchers_) {
      if (!survey_.contains(host)) return fail("{} must answer before it can be a watcher", host);
    }
    Words differing;
    for (const auto& [host, facts] : survey_) {
      const bool has_other_config =
          !facts.config_text.empty() && !differ_only_in_watchers(facts.config_text, change_.text);
      if (facts.has_other_key || has_other_config) differing.push_back(host);
    }
    if (differing.empty() || change_.force) return {};
    return fail("the config or the key on {} differs from this host's; give --force to replace it",
                fold_hostlist(differing));
  }

  Result<> check_quorums(const StoreTransfer& transfer) const {
    for (const Quorum& quorum : transfer.quorums) {
      if (quorum.is_met_by(present_)) continue;
      if (quorum.hosts.size() == 1) return fail("{} has the store, and must answer", quorum.hosts.front());
      return fail("{} of the watchers {} must answer; if the others are gone, run `score up --recover` first",
                  quorum.needed, fold_hostlist(quorum.hosts));
    }
    return {};
  }

  // An export and an import need a config and the right key, which a host that was wiped or is new lacks.
  Result<> claim_hosts(const StoreTransfer& transfer) {
    Words hosts = transfer.sources;
    std::erase_if(hosts, [this](const std::string& host) { return std::ranges::count(watchers_, host) > 0; });
    hosts.insert(hosts.end(), watchers_.begin(), watchers_.end());
    for (const std::string& host : hosts) {
      const HostFacts& facts = survey_.at(host);
      agents_.send(host, {"put", change_.earlier_text, change_.key,
                          facts.has_other_key || !facts.config ? "replace" : "keep"});
    }
    agents_.ask_all(hosts, {"claim"});
    return check_no_trouble(hosts, "cannot be prepared");
  }

  Result<> check_no_trouble(Words hosts, std::string_view otherwise) const {
    std::erase_if(hosts, [this](const std::string& host) { return !agents_.has_trouble(host); });
    if (hosts.empty()) return {};
    return fail("{} {}", fold_hostlist(hosts), otherwise);
  }

  Result<> move_store(const StoreTransfer& transfer) {
    return transfer_store(agents_, transfer).map([](const std::optional<std::string>& holder) {
      print_note(holder ? "moved the store to " + *holder : "the watchers had no store yet");
    });
  }

  Result<> stop_former_watchers(const StoreTransfer& transfer) {
    Words former = transfer.sources;
    std::erase_if(former, [this](const std::string& host) { return std::ranges::count(watchers_, host) > 0; });
    agents_.ask_all(former, {"stop", "scwatch", ""});
    return check_no_trouble(former, "may still run a watcher");
  }

  // Only the watchers are waited for, so that no slow node makes the outage longer.
  Result<> write_config() {
    const Words request{"put", change_.text, change_.key, "replace"};
    Words elsewhere = watchers_;
    std::erase_if(elsewhere, [this](const std::string& host) { return agents_.is_here(host); });
    for (const std::string& host : present_) {
      if (!agents_.is_here(host) && std::ranges::count(watchers_, host) == 0) agents_.send(host, request);
    }
    if (agents_.ask_all(elsewhere, request) != elsewhere) return fail("a watcher lacks the new config");
    return put_file(change_.config.file, change_.text);
  }

  // A cluster that came back after a power cut must still do so with its new watchers.
  void give_watchers_units() {
    for (const std::string& host : watchers_) {
      if (survey_.at(host).has_watcher_unit) continue;
      const auto node = std::ranges::find_if(present_, [&](const std::string& other) {
        return survey_.at(other).machine == survey_.at(host).machine &&
               change_.config.find_node(other) != nullptr;
      });
      agents_.send(host, {"at-boot", node == present_.end() ? "" : *node}, [host](const Words& answer) {
        print_note(fmt::format("the daemons on {} now start at boot too, by {}", host, answer.at(0)));
      });
    }
  }

  void start_daemons(bool are_stopped) {
    for (std::size_t index = 0; index < watchers_.size(); ++index) {
      const std::string& host = watchers_[index];
      const bool runs = !are_stopped && survey_.at(host).runs_watcher;
      agents_.send(host, {runs ? "reload" : "start", "scwatch", change_.config.watchers[index].name});
    }
    for (const std::string& host : present_) {
      if (survey_.at(host).runs_node) agents_.send(host, {"reload", "scored", host});
      if (std::ranges::count(watchers_, host) > 0) agents_.send(host, {"start", "scbcast", ""});
      if (one_name_for(host) == host) agents_.send(host, {"reload", "scbcast", ""});
    }
  }

  Result<> await_daemons() {
    Words watchers;
    for (const WatcherConfig& watcher : change_.config.watchers) watchers.push_back(watcher.name);
    Words nodes = present_;
    std::erase_if(nodes, [this](const std::string& host) {
      return !survey_.at(host).runs_node || change_.config.find_node(host) == nullptr;
    });
    return await_readiness(change_.config, watchers, nodes, kLeaderLimit)
        .map([this](const Readiness& readiness) {
          for (const HostMessage& trouble : readiness.troubles) agents_.add_trouble(trouble);
        });
  }

  HostAgents& agents_;
  const Survey& survey_;
  const WatcherChange& change_;
  Words watchers_;  // The hosts of the new watchers.
  Words present_;
  Result<pb::Status> status_ = fail("no watcher runs");
};

}  // namespace

Result<bool> change_watchers(HostAgents& agents, const Survey& survey, const WatcherChange& change) {
  return WatcherChanger(agents, survey, change).run();
}

}  // namespace sc
