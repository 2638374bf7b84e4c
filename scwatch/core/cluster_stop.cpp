#include "scwatch/core/cluster_stop.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "scwatch/core/answers.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/link_gate.hpp"
#include "scwatch/core/site_commands.hpp"

namespace sc {
namespace {

using Phase = StopProgress::Phase;

bool takes_part(const Cluster& cluster, const Node& node) {
  return cluster.stop_progress.old_daemon_ids.contains(node.name());
}

void restart_after_loss(Cluster& cluster) {
  for (Node& node : cluster.nodes) {
    if (!node.loss_is_new || !cluster.is_due(node.doubted_until)) continue;
    node.loss_is_new = false;
    if (cluster.config.watch.on_timeout != OnTimeout::kCluster || cluster.record.has_stopping()) continue;
    pb::ClusterStop stop;
    stop.set_restart(true);
    stop.set_reason(node.record.loss());
    stop.set_lost_node(node.name());
    begin_cluster_stop(cluster, std::move(stop));
  }
}

// A watcher that was killed midway also starts here.
void stop_jobs(Cluster& cluster) {
  const pb::ClusterStop stop = cluster.record.stopping();
  const std::string why =
      fmt::format("the cluster {}, as {}", stop.restart() ? "restarts" : "shuts down", stop.reason());
  Duration longest_grace{};
  for (auto next = cluster.jobs.begin(); next != cluster.jobs.end();) {
    Job& job = (next++)->second;
    longest_grace = std::max(longest_grace, Duration(job.spec.stop_grace()));
    const bool can_wait = job.spec.detached() && (job.is_leased() || !job.is_placed());
    if (!stop.restart() && !can_wait) {
      cancel_job(cluster, job, why, false);
    } else if (job.is_placed()) {
      stop_job(cluster, job,
               make_stop(stop.lost_node().empty() ? pb::Stop::MAINTENANCE : pb::Stop::NODE_FAILED, kExitRuntime,
                         why));
    }
  }
  StopProgress& progress = cluster.stop_progress;
  progress.deadline =
      cluster.now.time + longest_grace + cluster.config.watch.kill_timeout + cluster.config.links.deadline;
  for (const Node& node : cluster.nodes) {
    if (node.health.state() != NodeHealth::State::kAbsent)
      progress.old_daemon_ids[node.name()] = node.daemon_id;
  }
}

bool jobs_have_stopped(Cluster& cluster) {
  if (std::ranges::none_of(cluster.jobs | std::views::values, &Job::is_placed)) return true;
  if (!cluster.is_due(cluster.stop_progress.deadline)) return false;
  cluster.log(Level::kError, {},
              "going on although a job has not stopped everywhere; it will not start again until it has");
  return true;
}

void run_action(Cluster& cluster, SiteCommand::Kind kind, const Node* node) {
  ++cluster.stop_progress.commands_running;
  run_site_command(cluster, kind, node, "the cluster restarts");
}

void order_daemons(Cluster& cluster) {
  cluster.stop_progress.deadline = cluster.now.time + cluster.config.links.deadline;
  for (Node& node : cluster.nodes) {
    node.given_up = false;
    node.revive = {.running = node.revive.running};
    send_answer(cluster, node);
  }
}

void enter(Cluster& cluster, Phase phase) {
  cluster.stop_progress.phase = phase;
  cluster.changed = true;
  const WatchConfig& watch = cluster.config.watch;
  if (phase == Phase::kJobs) stop_jobs(cluster);
  if (phase == Phase::kLocalAction && !watch.local_action.empty()) {
    run_action(cluster, SiteCommand::Kind::kLocalAction,
               cluster.find_node(cluster.record.stopping().lost_node()));
  }
  if (phase == Phase::kRemoteActions && !watch.remote_action.empty()) {
    for (const Node& node : cluster.nodes) {
      if (takes_part(cluster, node)) run_action(cluster, SiteCommand::Kind::kRemoteAction, &node);
    }
  }
  if (phase == Phase::kDaemons) order_daemons(cluster);
}

void finish(Cluster& cluster, const std::string& result) {
  cluster.record.set_last_stop_request(cluster.record.stopping().request());
  cluster.record.set_last_stop_result(result);
  cluster.record.clear_stopping();
  cluster.stop_progress = {};
  cluster.save();
}

void await_restart(Cluster& cluster) {
  Words missing;
  std::vector<Node*> steady;
  Words unstable;
  for (const auto& [name, old_daemon_id] : cluster.stop_progress.old_daemon_ids) {
    Node& node = cluster.node(name);
    const bool is_back = node.daemon_id != old_daemon_id && node.health.state() == NodeHealth::State::kUp &&
                         !node.health.is_suspect() && !node.leaving;
    if (!is_back) missing.push_back(name);
    if (is_back) node.is_unstable() ? unstable.push_back(name) : steady.push_back(&node);
  }
  const Duration left = std::max<Duration>(cluster.stop_progress.deadline - cluster.now.time, 0s);
  if (!poll_gate(cluster, cluster.stop_progress.gate, steady, left).empty()) return;
  if (!missing.empty() && !cluster.is_due(cluster.stop_progress.deadline)) return;
  std::string result = "the cluster restarted with " +
                       count_of(cluster.stop_progress.old_daemon_ids.size() - missing.size(), "node");
  if (!missing.empty()) {
    result += fmt::format("; {} did not come back within {}", fold_hostlist(missing),
                          format_duration(cluster.config.links.deadline));
  }
  if (!unstable.empty()) result += fmt::format("; the links of {} are unstable", fold_hostlist(unstable));
  cluster.add_event("cluster.restarted", missing.empty() && unstable.empty() ? Level::kInfo : Level::kWarning,
                    {}, result);
  finish(cluster, result);
}

void await_shutdown(Cluster& cluster) {
  const bool any_left =
      std::ranges::any_of(cluster.nodes, [](const Node& node) { return node.health.is_watched(); });
  if (any_left && !cluster.is_due(cluster.stop_progress.deadline)) return;
  // Whoever asked may start the daemons again at once, and needs their ports.
  const auto is_exiting = [&](const Node& node) { return !cluster.is_due(node.exit_awaited_until); };
  if (std::ranges::any_of(cluster.nodes, is_exiting)) return;
  Words unconfirmed;
  for (Node& node : cluster.nodes) {
    if (node.health.state() == NodeHealth::State::kAbsent) continue;
    unconfirmed.push_back(node.name());
    // The next start then expects nothing of it.
    node.health.on_left();
    node.record.set_state(pb::ABSENT);
    node.record.clear_cause();
    node.record.clear_loss();
    cluster.save(node);
  }
  std::string result = "the cluster is shut down";
  if (!unconfirmed.empty())
    result += fmt::format("; {} did not answer, and scored may still run there", fold_hostlist(unconfirmed));
  if (!cluster.jobs.empty())
    result += fmt::format("; {} will run when it is started again", count_of(cluster.jobs.size(), "job"));
  cluster.log(Level::kInfo, {}, result);
  cluster.shut_down = true;
  finish(cluster, result);
}

}  // namespace

void begin_cluster_stop(Cluster& cluster, pb::ClusterStop stop) {
  cluster.add_event(
      "cluster.shutdown", Level::kWarning, stop.lost_node(),
      fmt::format("shutting the cluster down{}: {}", stop.restart() ? " to restart it" : "", stop.reason()));
  *cluster.record.mutable_stopping() = std::move(stop);
}

void advance_cluster_stop(Cluster& cluster) {
  restart_after_loss(cluster);
  if (!cluster.record.has_stopping()) return;
  const bool restart = cluster.record.stopping().restart();
  const bool idle = cluster.stop_progress.commands_running == 0;
  switch (cluster.stop_progress.phase) {
    case Phase::kBeginning: return enter(cluster, Phase::kJobs);
    case Phase::kJobs:
      // Nothing is done to the nodes on a decision that a crash could take back.
      if (cluster.committed.has_stopping() && jobs_have_stopped(cluster))
        enter(cluster, restart ? Phase::kLocalAction : Phase::kDaemons);
      return;
    case Phase::kLocalAction:
      if (idle) enter(cluster, Phase::kRemoteActions);
      return;
    case Phase::kRemoteActions:
      if (idle) enter(cluster, Phase::kDaemons);
      return;
    case Phase::kDaemons: return restart ? await_restart(cluster) : await_shutdown(cluster);
  }
}

pb::Answer::Order order_for(const Cluster& cluster, const Node& node) {
  if (cluster.stop_progress.phase != Phase::kDaemons) return pb::Answer::NO_ORDER;
  if (!cluster.record.stopping().restart()) return pb::Answer::EXIT;
  const bool is_old =
      takes_part(cluster, node) && cluster.stop_progress.old_daemon_ids.at(node.name()) == node.daemon_id;
  return is_old ? pb::Answer::RESTART : pb::Answer::NO_ORDER;
}

bool restart_waits_for_silent(const Cluster& cluster, const Node& node) {
  return cluster.record.stopping().restart() && cluster.stop_progress.phase == Phase::kDaemons &&
         takes_part(cluster, node) && !node.health.is_watched();
}

}  // namespace sc
