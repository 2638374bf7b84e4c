// A model of a node's host. It runs the real cores of scored under a pretend shell, and has a state folder and
// one or more cables to each watcher.
#pragma once

#include <set>

#include "scored/core/node_core.hpp"
#include "scored/core/path_silence.hpp"
#include "scored/core/supervisor_core.hpp"
#include "tests/sim/model/attempt.hpp"
#include "tests/sim/model/watch_host.hpp"

namespace sc::sim {

class NodeHost : public HostDefects {
 public:
  // A rival is a second host that claims a node's name.
  enum Claim : std::uint8_t { kRightful, kRival };

  // The host begins with its power off.
  NodeHost(World& world, Observer& observer, WatchHost& watcher, std::string name, std::size_t paths,
           Claim claim = kRightful);

  // Lays as many cables to another watcher. Call it before the first start.
  void add_watcher(WatchHost& watcher);

  const std::string& name() const { return name_; }
  // Those to the first watcher come first.
  std::deque<Cable>& cables() { return cables_; }
  // Returns scored's process, or null while scored is down.
  Process* process() { return run_ ? &run_->process : nullptr; }
  // Returns a random one of the host's attempts, or null if it holds none.
  Attempt* some_attempt();
  bool has_stuck_ranks() const;
  // Returns whether scored runs and has adopted the keepers.
  bool is_serving() const { return run_ && !run_->routes.empty(); }

  bool has_power() const { return !kernel_id_.empty(); }

  void power_on();
  void power_off();
  void start_daemon();
  // Sends scored SIGKILL.
  void kill_daemon() { end_daemon(true); }
  // Sends scored SIGTERM.
  void terminate_daemon();
  // Kills scored and deletes its state folder. The keepers run on, and no later scored can find them.
  void wipe_state_folder();
  void resume_keepers();
  // Brings the host's fabric port up or down. It has none until the first call.
  void set_port(bool up);
  // Deletes the output of all attempts, as scored does when it needs the room.
  void evict_output() { with_output_.clear(); }

  std::unique_ptr<NodeCore> daemon;      // It is null while scored is down.
  std::map<AttemptId, Attempt> keepers;  // The attempts in the state folder, with or without a live keeper.
  int keepers_started = 0;
  bool is_unplugged = false;    // While it is set, power_on() does nothing.
  int deafness = 0;             // While it is above 0, answers are lost on connections that work.
  bool restarts_daemon = true;  // A service manager starts scored again soon after it has exited.
  Callback on_accepted;         // Is called once, when the watcher accepts this host under its name.
  std::function<void(pb::Heartbeat&)> on_heartbeat;  // May change each heartbeat before it is sent.

 private:
  struct Route {
    template <typename... Args>
    explicit Route(Args&&... args) : caller(std::forward<Args>(args)...) {}

    Caller caller;
    PathSilence silence;
  };
  // All that is lost when scored ends, apart from `daemon`.
  struct Run {
    explicit Run(NodeHost& host);

    SupervisorCore supervisor;
    Process process;
    std::deque<Route> routes;  // One for each cable, once the keepers are adopted.
    std::map<AttemptId, Token> links;
    Token alive = make_token();
    bool heard_only_wrong_store = true;  // No answer since the last step came from the right store.
  };

  void end_daemon(bool tells_peers);
  void dial_watchers();
  void on_watcher_message(const std::string& bytes);
  TimePoint step();
  void step_node_core();
  void step_supervisor();
  void read_log(const LogLine& line);
  void quit(bool restart);
  void send(pb::Heartbeat heartbeat);
  void send(const pb::Exchange& exchange);
  void start_keeper(pb::Launch launch);
  void spawn_keeper(const pb::KeeperStart& start);
  void link(AttemptId id);
  void unlink(AttemptId id);
  void freeze_ranks(AttemptId id);
  void read_exit_record(AttemptId id);
  void kill_processes(AttemptId id);
  void forget(AttemptId id);

  World& world_;
  Observer& observer_;
  std::vector<WatchHost*> watchers_;
  std::size_t paths_;
  std::string name_;
  std::string label_;  // It tells a rival from the node whose name it claims.
  std::deque<Cable> cables_;
  Clock clock_;
  std::string kernel_id_;  // It is empty while the power is off.
  int folder_id_ = 1;
  std::optional<pb::Port> port_;
  std::map<AttemptId, Attempt> forgotten_;  // Attempts that scored no longer knows, but that may have ranks.
  std::set<AttemptId> with_output_;         // An attempt's output folder outlasts it, and bars a second start.
  std::unique_ptr<Run> run_;
};

}  // namespace sc::sim
