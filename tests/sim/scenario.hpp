// One run of the simulator. It draws a cluster from the seed, injects faults for a while, mends everything, and
// then demands that every job comes to an end, and that one watcher stays the leader.
#pragma once

#include <array>

#include "tests/sim/model/cluster.hpp"
#include "tests/sim/referee.hpp"

namespace sc::sim {

// The seeds take turns with these: one watcher on SQLite, three on their own etcd, or two or three on a site's.
inline constexpr std::array<std::string_view, 3> kStores{"sqlite", "etcd", "site"};
constexpr std::string_view store_of(std::uint64_t seed) { return kStores.at((seed - 1) % kStores.size()); }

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

  struct Split {
    Parts side;  // The side of the watcher that led when it began. It is empty while the cluster is whole.
    Duration lag{};
    Wires severed;
    Wires lagging;
    Callback after_takeover;  // If it is empty, some hosts may change sides.
  };

  Config draw_config(std::string_view store, std::uint32_t nodes);
  void draw_faults();
  pb::JobSpec draw_job();
  void draw_queue_options(pb::JobSpec& spec);
  void watch_queue();
  void submit_job(const pb::JobSpec& spec);
  void begin_site_command(WatchHost& watcher, const watch_effect::RunCommand& command);
  // Carries the command out, and returns whether it succeeded.
  bool run_site_command(const Words& command);
  void inject();
  void inject_after(Duration delay, Callback fault);
  void maybe_inject_soon();
  void on_commit();
  void heal();
  // Describes what keeps the run from being over. Returns nothing if it is.
  std::string describe_unfinished();
  // Returns the leader's timeout, or the first watcher's while none leads.
  Duration timeout();
  // Returns the leader more often than not.
  WatchHost& some_watcher();
  template <typename Items>
  auto one_of(Items& items) -> decltype(items[0]) {
    return items[world_.below(items.size())];
  }
  bool is_calm();
  // Returns the length of a fault. It is often close to the timeout, which is where the races are.
  Duration draw_length();
  // Returns a check for the end of an outage that begins now.
  Callback expect_loss(const NodeHost& node);
  // Begins a fault now, and ends it after a random time.
  void for_a_while(const std::string& who, std::string_view what, const Callback& begin, Callback end);

  // Each fault ends by itself. These, and the actions of users, are in faults.cpp.
  void cut_one_path(NodeHost& node);
  void cut_node(NodeHost& node);
  void cut_at_launch(NodeHost& node);
  void cut_until_keeper_stalls(NodeHost& node);
  void flap_cables(NodeHost& node);
  void drop_answers(NodeHost& node);
  void slow_path(NodeHost& node);
  void break_connections(NodeHost& node);
  void kill_daemon(NodeHost& node);
  void terminate_daemon(NodeHost& node);
  void stall_daemon(NodeHost& node);
  void reboot(NodeHost& node);
  void wipe_state_folder(NodeHost& node);
  void start_rival(NodeHost& node);
  void flap_link(NodeHost& node);
  void crash_ranks(NodeHost& node);
  void make_ranks_unkillable(NodeHost& node);
  void hang_ranks(NodeHost& node);
  void kill_keeper(NodeHost& node);
  void stall_keeper(NodeHost& node);
  void hang_mount(NodeHost& node);
  void submit(NodeHost& node);
  void control_job(NodeHost& node);
  void drain(NodeHost& node);
  void declare_dead(NodeHost& node);
  void restart_cluster(NodeHost& node);

  // These are in watcher_faults.cpp.
  void cut_watcher(NodeHost& node);
  void kill_watcher(NodeHost& node);
  void retune_watcher(NodeHost& node);
  void change_spares(NodeHost& node);
  void stall_watcher(NodeHost& node);
  void slow_launches(NodeHost& node);
  void slow_disk(NodeHost& node);
  void fail_disk(NodeHost& node);
  void swap_store(NodeHost& node);
  void stall_etcd(NodeHost& node);
  void lose_etcd_messages(NodeHost& node);
  void kill_host(NodeHost& node);
  void cut_pair(NodeHost& node);
  void hold_up_heartbeats(NodeHost& node);

  // These are in splits.cpp.
  void split(NodeHost& node);
  void split_before_submit(NodeHost& node);
  void split_with_late_answers(NodeHost& node);
  void split_at_launch(NodeHost& node);
  void begin_split(unsigned percent_of_nodes);
  void set_split(Parts side);
  void move_nodes(bool restarts);
  void change_sides();
  void on_takeover();

  World world_;
  Referee referee_;
  const Config config_;
  // Such a run has many jobs, and no faults of nodes, so that the referee can also judge the order of the jobs.
  const bool is_about_queue_;
  Cluster cluster_;
  std::deque<WatchHost>& watchers_ = cluster_.watchers;
  std::deque<NodeHost>& nodes_ = cluster_.nodes;
  User& user_ = cluster_.user;
  std::deque<NodeHost> rivals_;  // Hosts that claim another's name.
  std::set<const NodeHost*> stalled_;
  std::vector<Fault> faults_;
  std::uint32_t jobs_ = 0;
  int open_faults_ = 0;
  std::uint32_t timed_faults_ = 0;  // How many more faults may be timed to follow a commit or a takeover.
  Callback at_next_commit_;
  Split split_;
  std::uint32_t takeovers_ = 0;  // Since the start, and later since everything was mended.
  TimePoint took_over_at_;
  bool is_healed_ = false;
  bool is_only_watcher_cut_off_ = false;
};

}  // namespace sc::sim
