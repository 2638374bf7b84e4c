// A node: the real core of scored under a pretend shell, with its state folder, its two cables to the watcher,
// and a fabric port.
#pragma once

#include <list>
#include <set>

#include "scored/core/node_core.hpp"
#include "tests/sim/attempt.hpp"
#include "tests/sim/watch_host.hpp"

namespace sc::sim {

class NodeHost {
 public:
  enum Claim : std::uint8_t { kRightful, kRival };

  NodeHost(World& world, Referee& referee, WatchHost& watcher, std::string name, std::size_t paths,
           Claim claim = kRightful);

  const std::string& name() const { return name_; }
  std::deque<Cable>& cables() { return cables_; }
  // Null while scored is down.
  Process* daemon() { return run_ ? &run_->process : nullptr; }
  // Null if it holds none.
  Attempt* some_attempt();
  bool has_stuck_ranks() const;
  bool is_serving() const { return run_ && run_->has_joined; }

  void power_on();
  void power_off();
  void start_daemon();
  void kill_daemon() { end_daemon(true); }
  void terminate_daemon();
  void resume_keepers();
  void set_port(bool up);

  Callback on_accepted;  // by the watcher, as the holder of its name
  int hung_mounts = 0;   // while it is above 0, new keepers never reach the start-up barrier
  int deafness = 0;      // while it is above 0, answers are lost on connections that otherwise work

 private:
  struct Route {
    template <typename... Args>
    explicit Route(Args&&... args) : caller(std::forward<Args>(args)...) {}

    Caller caller;
    unsigned unanswered = 0;
    TimePoint waiting_since;
  };
  struct Run {
    explicit Run(NodeHost& host);

    NodeCore core;
    Process process;
    std::list<Route> routes;
    std::map<AttemptId, pb::Exchange> contributions;
    std::set<AttemptId> being_adopted;
    std::map<AttemptId, pb::AttemptReport> reports;
    std::set<AttemptId> swept;
    std::shared_ptr<int> alive = std::make_shared<int>();
    bool has_joined = false;
    bool path_opened = false;
    bool heard_only_wrong_store = true;  // since the last step
  };

  NodeSettings settings();
  void join_when_ready();
  void on_watcher_message(const std::string& bytes);
  TimePoint step();
  void read_log(const LogLine& line);
  void send(const pb::Heartbeat& beat);
  void send(const pb::Exchange& exchange);
  void start_keeper(pb::Launch launch);
  void link(AttemptId id);
  void sweep(AttemptId id);
  void mark_adopted(AttemptId id);
  void forget(AttemptId id);
  void quit(bool restart);
  void end_daemon(bool tells_peers);

  World& world_;
  Referee& referee_;
  WatchHost& watcher_;
  std::string name_;
  std::string label_;  // tells a rival from the node whose name it claims
  std::deque<Cable> cables_;
  Clock clock_;
  std::string boot_id_;  // empty while the power is off
  pb::Port port_;
  std::map<AttemptId, std::unique_ptr<Attempt>> attempts_;  // the state folder
  std::vector<std::unique_ptr<Attempt>> forgotten_;         // with ranks that are stuck
  std::set<AttemptId> with_output_;  // which outlasts an attempt, and bars a second start
  std::unique_ptr<Run> run_;
};

}  // namespace sc::sim
