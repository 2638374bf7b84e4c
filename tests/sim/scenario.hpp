// One run: a cluster drawn from the seed, a spell of faults, and then the demand that every job comes to an
// end.
#pragma once

#include "tests/sim/node_host.hpp"
#include "tests/sim/user.hpp"

namespace sc::sim {

class Scenario {
 public:
  // With `nodes` at 0, the seed chooses a small cluster.
  Scenario(std::uint64_t seed, std::uint32_t nodes, bool tracing);

  // The broken promise; empty if there is none.
  std::string run();

 private:
  static constexpr Duration kShortestTimeout = 400ms;
  static constexpr Duration kLongestTimeout = 4s;

  using Fault = void (Scenario::*)(NodeHost&);

  Config draw_config(std::uint32_t nodes);
  void judge_site_command(const Words& command);
  bool run_site_command(const Words& command);
  void inject();
  void on_commit();
  void heal();
  void set_timeout(Duration timeout);
  bool is_calm();
  // Now and then for just as long as the timeout, where the races are.
  Duration draw_length();
  // Returns a check for the end of an outage that begins now.
  Callback expect_loss(const NodeHost& node);
  void for_a_while(const std::string& who, std::string_view what, const Callback& begin, Callback end);

  // The faults, in faults.cpp. Each ends by itself.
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
  std::deque<NodeHost> rivals_;  // that claim another's name
  std::set<const NodeHost*> stalled_;
  std::vector<Fault> faults_;
  std::uint32_t jobs_ = 0;
  int open_faults_ = 0;
  std::uint32_t ambushes_ = 0;
  bool is_healed_ = false;
  bool is_only_watcher_cut_off_ = false;
};

}  // namespace sc::sim
