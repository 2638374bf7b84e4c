#include "scwatch/core/recovery/cluster_stop.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "scwatch/core/jobs/history.hpp"

namespace sc {

ClusterStopper::ClusterStopper(Context& context, Nodes& nodes, Ports& ports, Jobs& jobs, SiteCommands& commands)
    : context_(context), nodes_(nodes), ports_(ports), jobs_(jobs), commands_(commands) {
  set_deadline();
  if (action_of_phase().empty()) return;
  earlier_actions_end_ = context.now() + context.config.watch.command_timeout;
  context.log(
      Level::kWarning, {},
      fmt::format("the last watcher had begun an action of the cluster's restart; it is not repeated, and "
                  "gets {} to end",
                  format_duration(context.config.watch.command_timeout)));
}

void ClusterStopper::begin(pb::ClusterStop stop) {
  context_.events.add(
      "cluster.shutdown", Level::kWarning, stop.lost_node(),
      fmt::format("shutting the cluster down{}: {}", stop.restart() ? " to restart it" : "", stop.reason()));
  *context_.journal.edit().mutable_stopping() = std::move(stop);
}

bool ClusterStopper::advance() {
  restart_after_loss();
  if (!is_under_way() || actions_running_ > 0) return false;
  if (context_.now() < earlier_actions_end_) {
    context_.agenda.wake_at(earlier_actions_end_);
    return false;
  }
  if (is_new_phase_) {
    // Nothing is done to the nodes on a decision that a crash could take back.
    if (context_.journal.committed().stopping().phase() == intent().phase()) begin_phase();
    return has_orders();
  }
  switch (intent().phase()) {
    case pb::ClusterStop::BEGUN: stop_jobs(); break;
    case pb::ClusterStop::JOBS: await_jobs(); break;
    case pb::ClusterStop::LOCAL_ACTION: enter(pb::ClusterStop::REMOTE_ACTIONS); break;
    case pb::ClusterStop::REMOTE_ACTIONS: enter(pb::ClusterStop::DAEMONS); break;
    default:
      if (intent().restart()) {
        await_restart();
      } else {
        await_shutdown();
      }
  }
  return false;
}

void ClusterStopper::enter(Phase phase) {
  edit_intent().set_phase(phase);
  is_new_phase_ = true;
}

// Gives the present phase all of its time.
void ClusterStopper::set_deadline() {
  gate_.emplace(context_, ports_);
  deadline_ = context_.now() + context_.config.links.deadline;
  if (intent().phase() != pb::ClusterStop::JOBS) return;
  Duration longest_grace{};
  for (const Job* job : jobs_.placed())
    longest_grace = std::max(longest_grace, Duration(job->spec().stop_grace()));
  deadline_ += longest_grace + context_.config.watch.kill_timeout;
}

const Words& ClusterStopper::action_of_phase() const {
  static const Words none;
  if (intent().phase() == pb::ClusterStop::LOCAL_ACTION) return context_.config.watch.local_action;
  return intent().phase() == pb::ClusterStop::REMOTE_ACTIONS ? context_.config.watch.remote_action : none;
}

void ClusterStopper::begin_phase() {
  context_.agenda.update(is_new_phase_, false);
  set_deadline();
  if (intent().phase() == pb::ClusterStop::LOCAL_ACTION)
    return run_action({"local_action", action_of_phase(), nodes_.find_configured(intent().lost_node())});
  for (Node& node : nodes_) {
    if (intent().phase() == pb::ClusterStop::DAEMONS) node.revive_tries().start_over();
    if (intent().old_daemons().contains(node.name()))
      run_action({.setting = "remote_action", .words = action_of_phase(), .node = &node, .runs_on_node = true});
  }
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
  enter(pb::ClusterStop::JOBS);
  const std::string why =
      fmt::format("the cluster {}, as {}", intent().restart() ? "restarts" : "shuts down", intent().reason());
  const bool is_loss = !intent().lost_node().empty();
  pb::Stop stop = make_stop(is_loss ? pb::Stop::NODE_FAILED : pb::Stop::MAINTENANCE, kExitRuntime, why);
  stop.set_is_loss(is_loss);
  // A cancel may destroy the job, or others of its array, so the loop runs over a list of ids.
  std::vector<JobId> all;
  for (const Job& job : jobs_.active()) all.push_back(job.id());
  for (const JobId id : all) {
    Job* job = jobs_.find(id);
    if (job == nullptr) continue;
    const bool outlasts_shutdown = job->spec().detached() && (job->is_restartable() || !job->is_placed());
    if (!intent().restart() && !outlasts_shutdown) {
      jobs_.cancel(*job, why, false);
    } else if (job->is_placed()) {
      job->stop(stop);
    }
  }
  for (const Node& node : nodes_) {
    if (!node.health().is_absent()) (*edit_intent().mutable_old_daemons())[node.name()] = node.daemon_id();
  }
}

// A watcher that has taken a restart over midway learns only from a heartbeat which daemon is the old one.
void ClusterStopper::on_new_daemon(const Node& node) {
  const auto old = intent().old_daemons().find(node.name());
  if (old != intent().old_daemons().end() && old->second == 0)
    (*edit_intent().mutable_old_daemons())[node.name()] = node.daemon_id();
}

void ClusterStopper::await_jobs() {
  if (!jobs_.placed().empty()) {
    if (context_.now() < deadline_) return context_.agenda.wake_at(deadline_);
    context_.log(Level::kError, {},
                 "going on although a job has not stopped everywhere; it will not start again until it has");
  }
  enter(intent().restart() ? pb::ClusterStop::LOCAL_ACTION : pb::ClusterStop::DAEMONS);
}

void ClusterStopper::run_action(SiteCommands::Call call) {
  if (call.words.empty()) return;
  call.purpose = "the cluster restarts";
  call.done = [this](bool /*succeeded*/) { --actions_running_; };
  ++actions_running_;
  commands_.run(std::move(call));
}

pb::Answer::Order ClusterStopper::order_for(const Node& node) const {
  if (!has_orders()) return pb::Answer::NO_ORDER;
  if (!intent().restart()) return pb::Answer::EXIT;
  const auto old = intent().old_daemons().find(node.name());
  return old != intent().old_daemons().end() && old->second == node.daemon_id() ? pb::Answer::RESTART
                                                                                : pb::Answer::NO_ORDER;
}

bool ClusterStopper::awaits_silent(const Node& node) const {
  return has_orders() && intent().restart() && intent().old_daemons().contains(node.name()) &&
         !node.health().is_watched();
}

void ClusterStopper::await_restart() {
  Words missing;
  Words unstable;
  std::vector<Node*> steady;
  for (Node& node : nodes_) {
    const std::string& name = node.name();
    if (!intent().old_daemons().contains(name)) continue;
    if (node.daemon_id() == intent().old_daemons().at(name) || !node.health().is_steady() ||
        node.is_leaving()) {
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

  std::string result = "the cluster restarted with " + count_of(steady.size() + unstable.size(), "node");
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
}

}  // namespace sc
