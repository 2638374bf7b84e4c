// Implements `score up`, which starts those daemons of a lasting cluster that are not running.
#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/remote/agent.hpp"
#include "score/remote/agent_protocol.hpp"
#include "score/shell/host_shells.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 30s;
constexpr Duration kJoinLimit = 10s;
// The watcher is started first, so that nodes that are already connected to it need no login. The other nodes
// wait at most this long for it.
constexpr Duration kWatcherHeadStart = 2s;

HostCall start_call(const Config& config, const NodeConfig& host, const std::string& program) {
  const std::string arguments = fmt::format("start {} {} {}", config_path_there(config.file), program,
                                            program == "scored" ? host.name : "");
  return {host.name, shell_on(config.remote_shell, host), agent_script(arguments), kStartLimit};
}

bool was_started(HostShell& shell) { return shell.out().body() == kDaemonStarted; }

// Waits up to `limit` for the nodes to connect to the watcher, and returns those that have not.
Result<Words> await_nodes(const Path& config_file, Words nodes, Duration limit) {
  const auto session = Session::open(config_file);
  if (!session) return fail(session.error());
  for (const TimePoint deadline = boot_now() + limit;;) {
    const auto reply = (*session)->call(status_request());
    if (!reply) return fail(reply.error());
    for (const auto& node : reply->status().nodes()) {
      if (std::ranges::any_of(node.paths(), &pb::PathView::up) && !is_away(node))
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
    print_host_notes(troubles_);
    return kExitFailure;
  }

 private:
  // Starts scored on these nodes, and returns those on which it runs.
  Words start_nodes(const Words& names) {
    std::vector<HostCall> calls;
    for (const auto& name : names) calls.push_back(start_call(config_, *config_.find_node(name), "scored"));
    HostShells shells(std::move(calls));
    shells.finish();
    Words started;
    for (HostShell& shell : shells.all()) {
      if (was_started(shell)) started.push_back(shell.name());
    }
    if (!started.empty()) print_note("started scored on " + fold_hostlist(started));
    return shells.succeeded(troubles_);
  }

  static void note_server(std::string_view program, HostShell& shell) {
    if (was_started(shell)) print_note(fmt::format("started {} on {}", program, shell.name()));
    if (shell.outcome() != 0) print_note(fmt::format("{}: no {}: {}", shell.name(), program, shell.trouble()));
  }

  int conclude(Words nodes, const Words& awaited) {
    const auto missing = await_nodes(config_.file, awaited, kJoinLimit);
    const std::string not_joined = fmt::format(
        "scored runs, but has not joined within {}; see its log in {} there, and check that it can reach {} "
        "and "
        "has the same key",
        format_duration(kJoinLimit), (config_.state_dir / "logs").native(),
        config_.watchers.front().addresses.front().text());
    for (const auto& name : missing.value_or(Words())) troubles_.push_back({name, not_joined});
    print_host_notes(troubles_);
    if (!missing) return report(missing.error(), kExitFailure);
    for (const auto& trouble : troubles_) std::erase(nodes, trouble.host);
    const int code =
        print_result(fmt::format("{} of {} up{}{}\n", nodes.size(), count_of(config_.nodes.size(), "node"),
                                 nodes.empty() ? "" : ": ", fold_hostlist(nodes)));
    return troubles_.empty() ? code : kExitFailure;
  }

  const Config& config_;
  HostMessages troubles_;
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
