// One run of the simulator. It draws a cluster from the seed, injects faults for a while, mends everything, and
// then demands that every job comes to an end.
#pragma once

#include "tests/sim/model/node_host.hpp"
#include "tests/sim/referee.hpp"
#include "tests/sim/user.hpp"

namespace sc::sim {

class Scenario {
 public:
  // With `nodes` at 0, the seed chooses a small cluster.
  Scenario(std::uint64_t seed, std::uint32_t nodes, bool tracing);

  // Returns the first promise that was broken, or nothing if all were kept.
  std::string run();

 private:
  static constexpr Duration kShortestTimeout = 400ms;
  static constexpr Duration kLongestTimeout = 4s;

  using Fault = void (Scenario::*)(NodeHost&);

  Config draw_config(std::uint32_t nodes);
  void begin_site_command(const watch_effect::RunCommand& command);
  // Carries the command out, and returns whether it succeeded.
  bool run_site_command(const Words& command);
  void inject();
  void on_commit();
  void heal();
  void set_timeout(Duration timeout);
  bool is_calm();
  // Returns the length of a fault. It is often close to the timeout, which is where the races are.
  Duration draw_length();
  // Returns a check for the end of an outage that begins now.
  Callback expect_loss(const NodeHost& node);
  // Begins a fault now, and ends it after a random time.
  void for_a_while(const std::string& who, std::string_view what, const Callback& begin, Callback end);

  // These are the faults and the actions of users, which are in faults.cpp. Each fault ends by itself.
  void cut_one_path(NodeHost& node);
  void cut_node(NodeHost& node);
  void flap_cables(NodeHost& node);
  void drop_answers(NodeHost& node);
  void cut_watcher(NodeHost& node);
  void slow_path(NodeHost& node);
  void break_connections(NodeHost& node);
  void kill_daemon(NodeHost& node);
  void terminate_daemon(NodeHost& node);
  void stall_daemon(NodeHost& node);
  void reboot(NodeHost& node);
  void start_rival(NodeHost& node);
  void flap_link(NodeHost& node);
  void crash_ranks(NodeHost& node);
  void make_ranks_unkillable(NodeHost& node);
  void hang_ranks(NodeHost& node);
  void kill_keeper(NodeHost& node);
  void stall_keeper(NodeHost& node);
  void kill_watcher(NodeHost& node);
  void retune_watcher(NodeHost& node);
  void swap_store(NodeHost& node);
  void stall_watcher(NodeHost& node);
  void slow_disk(NodeHost& node);
  void slow_launches(NodeHost& node);
  void hang_mount(NodeHost& node);
  void fail_disk(NodeHost& node);
  void submit(NodeHost& node);
  void control_job(NodeHost& node);
  void drain(NodeHost& node);
  void restart_cluster(NodeHost& node);

  World world_;
  Referee referee_;
  WatchHost watcher_;
  User user_;
  std::deque<NodeHost> nodes_;
  std::deque<NodeHost> rivals_;  // Hosts that claim another's name.
  std::set<const NodeHost*> stalled_;
  std::vector<Fault> faults_;
  std::uint32_t jobs_ = 0;
  int open_faults_ = 0;
  std::uint32_t faults_at_commits_ = 0;  // How many more faults may be timed to follow a commit.
  bool is_healed_ = false;
  bool is_only_watcher_cut_off_ = false;
};

}  // namespace sc::sim
