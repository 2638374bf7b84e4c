#include "scwatch/core/site_commands.hpp"

#include <algorithm>

#include "libbase/time/backoff.hpp"
#include "scwatch/core/cluster_stop.hpp"
#include "scwatch/core/subnet_managers.hpp"

namespace sc {
namespace {

using Kind = SiteCommand::Kind;

std::pair<std::string_view, const Words*> setting_for(const Config& config, Kind kind) {
  const WatchConfig& watch = config.watch;
  switch (kind) {
    case Kind::kSubnetManager: return {"subnet_manager_command", &config.links.subnet_manager_command};
    case Kind::kRevive: return {"revive_command", &watch.revive_command};
    case Kind::kFence: return {"fence_command", &watch.fence_command};
    case Kind::kGiveUp: return {"give_up_action", &watch.give_up_action};
    case Kind::kLocalAction: return {"local_action", &watch.local_action};
    case Kind::kRemoteAction: break;
  }
  return {"remote_action", &watch.remote_action};
}

Words fill_in(Words words, const Node* node) {
  const NodeConfig nobody{.addresses = {{}}};
  return fill_placeholders(std::move(words), node != nullptr ? node->config : nobody);
}

// ssh and rsh join their arguments for a shell at the far end, which must not split or expand them.
Words through_remote_shell(Words shell, const Words& words) {
  const bool reaches_a_shell = std::ranges::any_of(shell, [](const Path& word) {
    const std::string name = word.filename();
    return name.find(' ') == std::string::npos && (name.find("ssh") != std::string::npos || name == "rsh");
  });
  for (const auto& word : words) shell.push_back(reaches_a_shell ? shell_quote(word) : word);
  return shell;
}

void finish_try(const Cluster& cluster, Tries& tries) {
  // The first wait is long enough for a revived daemon to show up.
  const Duration first = std::max<Duration>(cluster.config.watch.timeout, 500ms);
  tries.running = false;
  tries.next =
      cluster.now.time + Backoff{first, std::max<Duration>(first, 30s)}.delay(std::max(tries.count, 1U) - 1);
}

void start_try(Cluster& cluster, Kind kind, const Node& node, Tries& tries, std::uint32_t most) {
  tries.running = true;
  run_site_command(cluster, kind, &node, fmt::format("try {} of {}", ++tries.count, most));
}

std::uint32_t fence_tries(const Cluster& cluster) { return std::max(cluster.config.watch.retries, 1U); }

void on_fence_done(Cluster& cluster, Node& node, bool succeeded) {
  finish_try(cluster, node.fence);
  node.fence_ended = cluster.now.time;
  if (!succeeded && node.fence.count >= fence_tries(cluster)) {
    cluster.log(
        Level::kError, node.name(),
        fmt::format("giving up on fence_command; the jobs that ran here wait until {0} returns. To try again, "
                    "run `score undrain {0}`",
                    node.name()));
  }
  if (!succeeded) return;
  node.fence = {};
  for (const auto& [attempt, listed] : node.list) {
    Job* job = cluster.find_job(JobId{listed.assignment.job_id()});
    if (job != nullptr && job->is_on(attempt)) job->watch(listed.position).fenced_by_command = true;
  }
}

void revive(Cluster& cluster, Node& node) {
  const WatchConfig& watch = cluster.config.watch;
  if (node.given_up || node.revive.running || !cluster.is_due(std::max(node.revive.next, node.doubted_until)))
    return;
  const std::uint32_t most = watch.revive_command.empty() ? 0 : watch.retries;
  if (node.revive.count < most) return start_try(cluster, Kind::kRevive, node, node.revive, most);
  if (most == 0 && (!node.health.is_lost() || !cluster.is_due(node.health.lost_at() + watch.patience))) return;
  node.given_up = true;
  if (most > 0) {
    cluster.log(
        Level::kError, node.name(),
        fmt::format("giving up on reviving it after {} of revive_command; it rejoins whenever its scored runs",
                    count_of(most, "run")));
  }
  if (!watch.give_up_action.empty())
    run_site_command(cluster, Kind::kGiveUp, &node, "the node has not returned");
}

}  // namespace

void run_site_command(Cluster& cluster, Kind kind, const Node* node, const std::string& purpose) {
  const auto [key, configured] = setting_for(cluster.config, kind);
  Words words = fill_in(*configured, node);
  if (kind == Kind::kRemoteAction)
    words = through_remote_shell(fill_in(cluster.config.remote_shell, node), words);
  const CommandId id{cluster.random()};
  const std::string name = node != nullptr ? node->name() : "";
  cluster.commands[id] = {kind, name};
  // Only the program is named: the arguments of a fence command often hold a password.
  cluster.log(Level::kInfo, name, fmt::format("running {} ({}): {}", key, words.front(), purpose));
  cluster.effects.emplace_back(watch_effect::RunCommand{id, std::move(words)});
}

void on_site_command_done(Cluster& cluster, CommandId id, const Result<>& outcome) {
  const SiteCommand command = cluster.commands.extract(id).mapped();
  const std::string_view key = setting_for(cluster.config, command.kind).first;
  outcome
      ? cluster.log(Level::kInfo, command.node, fmt::format("{} succeeded", key))
      : cluster.log(Level::kError, command.node, fmt::format("{} failed: {}", key, outcome.error().message));
  cluster.changed = true;
  if (command.kind == Kind::kRevive) finish_try(cluster, cluster.node(command.node).revive);
  if (command.kind == Kind::kFence) on_fence_done(cluster, cluster.node(command.node), outcome.has_value());
  if (command.kind == Kind::kSubnetManager) on_manager_command_done(cluster, outcome.has_value());
  if (command.kind == Kind::kLocalAction || command.kind == Kind::kRemoteAction)
    --cluster.stop_progress.commands_running;
}

void rescue_nodes(Cluster& cluster) {
  for (Node& node : cluster.nodes) {
    if (node.fence.running) continue;
    if (node.fence_wanted && node.fence.count < fence_tries(cluster)) {
      if (cluster.is_due(node.fence.next))
        start_try(cluster, Kind::kFence, node, node.fence, fence_tries(cluster));
    } else if (cluster.record.has_stopping() ? restart_waits_for_silent(cluster, node)
                                             : node.health.is_lost()) {
      revive(cluster, node);
    }
  }
}

}  // namespace sc
