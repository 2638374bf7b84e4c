#include "scwatch/core/recovery/cluster_stop.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "scwatch/core/jobs/history.hpp"

namespace sc {

void ClusterStopper::begin(pb::ClusterStop stop) {
  context_.events.add(
      "cluster.shutdown", Level::kWarning, stop.lost_node(),
      fmt::format("shutting the cluster down{}: {}", stop.restart() ? " to restart it" : "", stop.reason()));
  *context_.journal.edit().mutable_stopping() = std::move(stop);
}

bool ClusterStopper::advance() {
  restart_after_loss();
  if (!is_under_way() || actions_running_ > 0) return false;
  const Phase before = phase_;
  switch (phase_) {
    case Phase::kIdle: stop_jobs(); break;
    case Phase::kJobs: await_jobs(); break;
    case Phase::kLocalAction: run_remote_actions(); break;
    case Phase::kRemoteActions: order_daemons(); break;
    case Phase::kDaemons:
      if (intent().restart()) {
        await_restart();
      } else {
        await_shutdown();
      }
      break;
  }
  return phase_ == Phase::kDaemons && before != Phase::kDaemons;
}

void ClusterStopper::restart_after_loss() {
  for (Node& node : nodes_) {
    if (!node.loss_is_new()) continue;
    context_.agenda.wake_at(node.doubted_until());
    if (context_.now() < node.doubted_until()) continue;
    node.acknowledge_loss();
    if (context_.config.watch.on_timeout != OnTimeout::kCluster || is_under_way()) continue;
    pb::ClusterStop stop;
    stop.set_restart(true);
    stop.set_reason(node.record().loss());
    stop.set_lost_node(node.name());
    begin(std::move(stop));
  }
}

void ClusterStopper::stop_jobs() {
  enter(Phase::kJobs);
  const std::string why =
      fmt::format("the cluster {}, as {}", intent().restart() ? "restarts" : "shuts down", intent().reason());
  const auto kind = intent().lost_node().empty() ? pb::Stop::MAINTENANCE : pb::Stop::NODE_FAILED;
  Duration longest_grace{};
  // A cancel may destroy the job, so the loop runs over a list of its own.
  std::vector<Job*> all;
  for (Job& job : jobs_.active()) all.push_back(&job);
  for (Job* job : all) {
    longest_grace = std::max(longest_grace, Duration(job->spec().stop_grace()));
    const bool outlasts_shutdown = job->spec().detached() && (job->is_restartable() || !job->is_placed());
    if (!intent().restart() && !outlasts_shutdown) {
      jobs_.cancel(*job, why, false);
    } else if (job->is_placed()) {
      job->stop(make_stop(kind, kExitRuntime, why));
    }
  }
  deadline_ =
      context_.now() + longest_grace + context_.config.watch.kill_timeout + context_.config.links.deadline;
  for (const Node& node : nodes_) {
    if (!node.health().is_absent()) old_daemons_[node.name()] = node.daemon_id();
  }
}

// A watcher that has taken a restart over midway learns only from a heartbeat which daemon is the old one.
void ClusterStopper::on_new_daemon(const Node& node) {
  const auto old = old_daemons_.find(node.name());
  if (old != old_daemons_.end() && old->second == 0) old->second = node.daemon_id();
}

void ClusterStopper::await_jobs() {
  // Nothing is done to the nodes on a decision that a crash could take back.
  if (!context_.journal.committed().has_stopping()) return;
  if (!jobs_.placed().empty()) {
    if (context_.now() < deadline_) return context_.agenda.wake_at(deadline_);
    context_.log(Level::kError, {},
                 "going on although a job has not stopped everywhere; it will not start again until it has");
  }
  if (intent().restart()) return run_local_action();
  order_daemons();
}

void ClusterStopper::run_local_action() {
  enter(Phase::kLocalAction);
  run_action(
      {"local_action", context_.config.watch.local_action, nodes_.find_configured(intent().lost_node())});
}

void ClusterStopper::run_remote_actions() {
  enter(Phase::kRemoteActions);
  for (const Node& node : nodes_) {
    if (!old_daemons_.contains(node.name())) continue;
    run_action({.setting = "remote_action",
                .words = context_.config.watch.remote_action,
                .node = &node,
                .runs_on_node = true});
  }
}

void ClusterStopper::run_action(SiteCommands::Call call) {
  if (call.words.empty()) return;
  call.purpose = "the cluster restarts";
  call.done = [this](bool /*succeeded*/) { --actions_running_; };
  ++actions_running_;
  commands_.run(std::move(call));
}

void ClusterStopper::order_daemons() {
  enter(Phase::kDaemons);
  deadline_ = context_.now() + context_.config.links.deadline;
  gate_.emplace(context_, ports_);
  for (Node& node : nodes_) node.revive_tries().start_over();
}

pb::Answer::Order ClusterStopper::order_for(const Node& node) const {
  if (phase_ != Phase::kDaemons) return pb::Answer::NO_ORDER;
  if (!intent().restart()) return pb::Answer::EXIT;
  const auto old = old_daemons_.find(node.name());
  return old != old_daemons_.end() && old->second == node.daemon_id() ? pb::Answer::RESTART
                                                                      : pb::Answer::NO_ORDER;
}

bool ClusterStopper::awaits_silent(const Node& node) const {
  return phase_ == Phase::kDaemons && intent().restart() && old_daemons_.contains(node.name()) &&
         !node.health().is_watched();
}

void ClusterStopper::await_restart() {
  Words missing;
  Words unstable;
  std::vector<Node*> steady;
  for (const auto& [name, old_daemon] : old_daemons_) {
    Node& node = nodes_.at(name);
    if (node.daemon_id() == old_daemon || !node.health().is_steady() || node.is_leaving()) {
      missing.push_back(name);
    } else if (node.has_unstable_ports()) {
      unstable.push_back(name);
    } else {
      steady.push_back(&node);
    }
  }
  const Words awaited_ports = gate_->poll(steady, std::max<Duration>(deadline_ - context_.now(), 0s));
  if (!awaited_ports.empty()) return;
  if (!missing.empty() && context_.now() < deadline_) return context_.agenda.wake_at(deadline_);

  std::string result = "the cluster restarted with " + count_of(old_daemons_.size() - missing.size(), "node");
  if (!missing.empty()) {
    result += fmt::format("; {} did not come back within {}", fold_hostlist(missing),
                          format_duration(context_.config.links.deadline));
  }
  if (!unstable.empty()) result += fmt::format("; the links of {} are unstable", fold_hostlist(unstable));
  context_.events.add("cluster.restarted", missing.empty() && unstable.empty() ? Level::kInfo : Level::kWarning,
                      {}, result);
  finish(result);
}

void ClusterStopper::await_shutdown() {
  for (const Node& node : nodes_) {
    if (node.health().is_watched() && context_.now() < deadline_) return context_.agenda.wake_at(deadline_);
    // Whoever asked may start the daemons again at once, and needs the ports that an exiting one holds.
    if (context_.now() < node.exit_awaited_until()) return context_.agenda.wake_at(node.exit_awaited_until());
  }
  Words unconfirmed;
  for (Node& node : nodes_) {
    if (node.health().is_absent()) continue;
    unconfirmed.push_back(node.name());
    node.make_absent();
  }
  std::string result = "the cluster is shut down";
  if (!unconfirmed.empty())
    result += fmt::format("; {} did not answer, and scored may still run there", fold_hostlist(unconfirmed));
  if (!jobs_.active().empty())
    result += fmt::format("; {} will run when it is started again", count_of(jobs_.active().size(), "job"));
  context_.log(Level::kInfo, {}, result);
  shut_down_ = true;
  finish(result);
}

void ClusterStopper::finish(const std::string& result) {
  pb::ClusterRecord& record = context_.journal.edit();
  record.set_last_stop_request(record.stopping().request());
  record.set_last_stop_result(result);
  record.clear_stopping();
  old_daemons_.clear();
  enter(Phase::kIdle);
}

}  // namespace sc
