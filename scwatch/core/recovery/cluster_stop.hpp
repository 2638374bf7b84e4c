// Restarts or shuts down the whole cluster, phase by phase. Each has a deadline, and none awaits scbcast.
//
// Each phase is stored before anything is done to a node in it, and the next watcher goes on from there. So a
// site's action never runs twice. One that reboots the watcher's own host would otherwise do so for ever.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/links/link_gate.hpp"

namespace sc {

class ClusterStopper {
 public:
  ClusterStopper(Context& context, Nodes& nodes, Ports& ports, Jobs& jobs, SiteCommands& commands);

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
  using Phase = pb::ClusterStop::Phase;

  const pb::ClusterStop& intent() const { return context_.journal.decided().stopping(); }
  pb::ClusterStop& edit_intent() { return *context_.journal.edit().mutable_stopping(); }
  void enter(Phase phase);
  void set_deadline();
  bool has_orders() const { return intent().phase() == pb::ClusterStop::DAEMONS && !is_new_phase_; }
  const Words& action_of_phase() const;
  void begin_phase();
  void restart_after_loss();
  void stop_jobs();
  void await_jobs();
  void run_action(SiteCommands::Call call);
  void await_restart();
  void await_shutdown();
  void finish(const std::string& result);

  Context& context_;
  Nodes& nodes_;
  Ports& ports_;
  Jobs& jobs_;
  SiteCommands& commands_;
  bool is_new_phase_ = false;      // What the phase begins with is yet to be done.
  TimePoint earlier_actions_end_;  // An action that an earlier watcher began is over by then.
  TimePoint deadline_ = kNever;
  std::size_t actions_running_ = 0;
  std::optional<LinkGate> gate_;
  bool shut_down_ = false;
};

}  // namespace sc
