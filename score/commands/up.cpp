// score up
#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"
#include "score/remote/agent.hpp"
#include "score/remote/daemon_starter.hpp"
#include "score/remote/host_shells.hpp"
#include "score/remote/remote_shell.hpp"
#include "score/remote/watchers_host.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 30s;
constexpr Duration kJoinLimit = 10s;
// The watcher is started first, so that the nodes that it has need no login. But they do not wait long for it.
constexpr Duration kWatcherHeadStart = 2s;

HostCall start_call(const Config& config, const NodeConfig& host, const std::string& program) {
  const std::string arguments = fmt::format("start {} {} {}", config_path_there(config.file), program,
                                            program == "scored" ? host.name : "");
  return {host.name, shell_on(config.remote_shell, host), call_agent(arguments), kStartLimit};
}

bool was_started(HostShell& shell) { return shell.out().body() == kDaemonStarted; }

// Those of `nodes` that the watcher is not in touch with, after waiting up to `limit` for them.
Result<Words> await_nodes(const Path& config_file, Words nodes, Duration limit) {
  const auto session = Session::open(config_file);
  if (!session) return fail(session.error());
  for (const TimePoint deadline = boot_now() + limit;;) {
    pb::Request request;
    request.mutable_get_status();
    const auto reply = (*session)->call(request);
    if (!reply) return fail(reply.error());
    for (const auto& node : reply->status().nodes()) {
      if (std::ranges::any_of(node.paths(), &pb::PathView::up) && node.state() != pb::ABSENT &&
          node.state() != pb::LOST)
        std::erase(nodes, node.name());
    }
    if (nodes.empty() || boot_now() >= deadline) return nodes;
    (*session)->loop().run_one(50ms);
  }
}

class Starter {
 public:
  explicit Starter(const Config& config) : config_(config) {}

  int run() {
    const NodeConfig head = watchers_host(config_);
    HostShells servers({start_call(config_, head, "scwatch"), start_call(config_, head, "scbcast")});
    HostShell& watcher = servers.all().front();
    for (const TimePoint until = boot_now() + kWatcherHeadStart; !watcher.ended() && boot_now() < until;)
      servers.step();

    Words nodes;
    for (const NodeConfig& node : config_.nodes) nodes.push_back(node.name);
    const bool can_ask = watcher.ended() && watcher.outcome() == 0;
    const Words running = start_nodes(can_ask ? await_nodes(config_.file, nodes, 0s).value_or(nodes) : nodes);
    servers.finish();
    note_server("scwatch", watcher);
    note_server("scbcast", servers.all().back());
    if (watcher.outcome() == 0) return conclude(nodes, running);
    print_troubles(troubles_);
    return kExitFailure;
  }

 private:
  // Returns those whose scored now runs.
  Words start_nodes(const Words& names) {
    std::vector<HostCall> calls;
    for (const auto& name : names) calls.push_back(start_call(config_, *config_.find_node(name), "scored"));
    HostShells shells(std::move(calls));
    shells.finish();
    Words running;
    Words started;
    for (HostShell& shell : shells.all()) {
      if (shell.outcome() == 0) {
        running.push_back(shell.name());
      } else {
        troubles_.emplace_back(shell.name(), shell.trouble());
      }
      if (was_started(shell)) started.push_back(shell.name());
    }
    if (!started.empty()) print_note("started scored on " + fold_hostlist(started));
    return running;
  }

  static void note_server(std::string_view program, HostShell& shell) {
    if (was_started(shell)) print_note(fmt::format("started {} on {}", program, shell.name()));
    if (shell.outcome() != 0) print_note(fmt::format("{}: no {}: {}", shell.name(), program, shell.trouble()));
  }

  int conclude(Words nodes, const Words& awaited) {
    const auto missing = await_nodes(config_.file, awaited, kJoinLimit);
    for (const auto& name : missing.value_or(Words())) {
      troubles_.emplace_back(
          name, fmt::format(
                    "scored runs, but has not joined within {}; see its log in {} there, and check that it can "
                    "reach {} and has the same key",
                    format_duration(kJoinLimit), (config_.state_dir / "logs").native(),
                    config_.watch.addresses.front().text()));
    }
    print_troubles(troubles_);
    if (!missing) return report(missing.error(), kExitFailure);
    for (const auto& trouble : troubles_) std::erase(nodes, trouble.first);
    const int code =
        print_result(fmt::format("{} of {} up{}{}\n", nodes.size(), count_of(config_.nodes.size(), "node"),
                                 nodes.empty() ? "" : ": ", fold_hostlist(nodes)));
    return troubles_.empty() ? code : kExitFailure;
  }

  const Config& config_;
  Troubles troubles_;
};

}  // namespace

int bring_cluster_up(const Path& config_file) {
  if (!find_config(config_file))
    return report({"no config found; make one with `score init -H HOSTS`, or give --config FILE"}, kExitUsage);
  const auto config = load_config(config_file);
  if (!config) return report(config.error(), kExitUsage);
  if (const auto key = ClusterKey::load(config->key_file); !key) return report(key.error(), kExitUsage);
  return Starter(*config).run();
}

}  // namespace sc
