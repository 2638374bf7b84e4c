// Restarts or shuts down the whole cluster, phase by phase. Each has a deadline, and none awaits scbcast.
//
// Only the intent is stored. A watcher that is killed midway goes through the phases again from the first.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/links/link_gate.hpp"

namespace sc {

class ClusterStopper {
 public:
  ClusterStopper(Context& context, Nodes& nodes, Ports& ports, Jobs& jobs, SiteCommands& commands)
      : context_(context), nodes_(nodes), ports_(ports), jobs_(jobs), commands_(commands) {}

  void begin(pb::ClusterStop stop);
  // Does what is due, which includes beginning a restart if the config wants one after the loss of a node.
  // Returns true if the daemons have new orders, which every node should be sent at once.
  bool advance();
  void on_new_daemon(const Node& node);

  bool is_under_way() const { return context_.journal.decided().has_stopping(); }
  bool has_shut_down() const { return shut_down_; }
  pb::Answer::Order order_for(const Node& node) const;
  // Returns whether a restart has got as far as wanting this node back, and the node does not answer.
  bool awaits_silent(const Node& node) const;

 private:
  enum class Phase : std::uint8_t { kIdle, kJobs, kLocalAction, kRemoteActions, kDaemons };

  const pb::ClusterStop& intent() const { return context_.journal.decided().stopping(); }
  void enter(Phase phase) { context_.agenda.update(phase_, phase); }
  void restart_after_loss();
  void stop_jobs();
  void await_jobs();
  void run_local_action();
  void run_remote_actions();
  void run_action(SiteCommands::Call call);
  void order_daemons();
  void await_restart();
  void await_shutdown();
  void finish(const std::string& result);

  Context& context_;
  Nodes& nodes_;
  Ports& ports_;
  Jobs& jobs_;
  SiteCommands& commands_;
  Phase phase_ = Phase::kIdle;
  TimePoint deadline_ = kNever;
  std::size_t actions_running_ = 0;
  std::optional<LinkGate> gate_;
  // The daemon that must go on each node that takes part, by the node's name. 0 means that it is not known yet.
  std::map<std::string, std::uint64_t> old_daemons_;
  bool shut_down_ = false;
};

}  // namespace sc
