// The keeper's shell. It feeds KeeperCore with events and carries out what that decides, until no process of
// the attempt is left. Its functions are in eight files, by topic.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <ranges>

#include "libbase/time/stopwatch.hpp"
#include "scored/attempt/containment.hpp"
#include "scored/core/import_list.hpp"
#include "scored/core/keeper_core.hpp"
#include "scored/keeper/contain/cleanup.hpp"
#include "scored/keeper/contain/image_fetch.hpp"
#include "scored/keeper/contain/rank_container.hpp"
#include "scored/keeper/launch/copier_process.hpp"
#include "scored/keeper/launch/linger.hpp"
#include "scored/keeper/launch/rank_launcher.hpp"
#include "scored/keeper/loop/daemon_link.hpp"
#include "scored/keeper/mpi/mpich_files.hpp"
#include "scored/keeper/output/output_pump.hpp"
#include "scored/keeper/output/rank_input.hpp"
#include "scored/keeper/progress/memory_watch.hpp"
#include "scored/keeper/progress/pace_meter.hpp"
#include "scored/keeper/role_run.hpp"
#include "scored/keeper/visits/door.hpp"
#include "scored/keeper/visits/stack_capture.hpp"
#include "scored/keeper/warm/standbys.hpp"

namespace sc {

class Keeper {
 public:
  // The caller must have blocked all signals. `signals` is a signalfd.
  Keeper(DaemonLink& link, pb::KeeperStart start, Fd signals, Standbys& standbys);

  // Returns when the attempt has ended on this node. The ranks get `rank_oom_score` as their oom_score_adj.
  void run(std::string rank_oom_score);

 private:
  struct Rank {
    pid_t pid = 0;        // It stays 0 for a rank in a container.
    pid_t session = 0;    // Its pid, which is kept when the rank has ended.
    RankStreams streams;  // They are handed over when the rank starts.
    Fd pmi;               // The keeper's end of the rank's PMI socket.
    Fd terminal;          // The keeper's end of its terminal, if it has one.
    bool has_started = false;
    bool gets_input = false;
    WarmLink warm;
  };
  using Waiter = WorldRun::Waiter;

  // keeper_prepare.cpp has all that comes before the first rank.
  Result<> prepare(std::string rank_oom_score);
  void begin_scans();
  Result<> offer_master_ports();
  Result<> open_streams();
  Result<> open_streams_of(const RoleRun& role, std::vector<OutputPump::Source>& sources);
  void step_start(TimePoint now);
  void report_scan(RoleRun& role, TimePoint now);

  // keeper.cpp has the loop, and the start and end of ranks.
  TimePoint step();
  void publish(TimePoint now);
  void finish();
  void wait(TimePoint deadline);
  void obey(const pb::ToKeeper& message);
  void take_input(const pb::Input& input);
  void carry_out(const KeeperAction& action);
  void start_rank(std::uint32_t local_rank);
  // Returns the rank itself, or the first process of its container. Returns 0 unless the rank runs.
  pid_t first_process_of(std::uint32_t local_rank) const;
  void freeze();
  void thaw();
  void signal_ranks(int signal);
  void on_signals();
  void reap();
  void on_child_exit(pid_t pid, int wait_status);
  void on_rank_exit(std::uint32_t local_rank, int wait_status);
  void give_up(const Error& error);
  // Adds a line to the job's standard error.
  void note(std::string_view text) const;
  pb::KeeperStatus status(TimePoint now) const;
  TimePoint next_deadline(TimePoint now) const;

  // keeper_roles.cpp has roles, progress and readiness.
  void make_roles();
  void make_monitors();
  std::optional<pb::Failure> check_port(const RoleRun& role) const;
  RoleRun& role_of(std::uint32_t local_rank);
  WorldRun& world_of(const RoleRun& role) { return worlds_.at(role.launch.world()); }
  Variables variables_of(const RoleRun& role, std::uint32_t rank_in_seat) const;
  Words helper_environment_of(const RoleRun& role) const;
  void watch_roles(TimePoint now);
  void watch_readiness(RoleRun& role, bool running, TimePoint now);
  void record_rank_states();
  void measure_pace(TimePoint now);
  Pids processes_of(const RoleRun& role) const;
  void signal_role(const RoleRun& role, int signal);
  void signal_the_rest(int signal) const;
  void look_for_last_processes();

  // keeper_mpi.cpp has the all-gather, PMI and PMIx.
  PmixService::Handlers pmix_handlers(WorldRun& world);
  void open_pmix_port(WorldRun& world);
  void start_pmix_server(WorldRun& world);
  void stop_pmix_servers_if_alone() const;
  void read_pmi(std::uint32_t local_rank);
  void carry_out(WorldRun& world, const PmiWork& work, Waiter from);
  void contribute(WorldRun& world, std::string part, Waiter waiter);
  void on_gathered(const pb::Exchange& everyone);
  Words served_worlds() const;
  void find_open_mpich_files();
  void remove_mpi_files();

  // keeper_copies.cpp has --send and --keep.
  void steer_copier(CopierSteps::Step step);
  void on_copier_message(const pb::FromCopier& message);

  // keeper_containers.cpp has --container and --cleanup.
  void find_images();
  void step_images();
  RankContainer::Handlers container_handlers(std::uint32_t local_rank);
  std::string image_of(const RoleRun& role) const;
  Result<> start_container(const RoleRun& role, std::uint32_t local_rank, const Words& command,
                           const Words& environment, const cpu_set_t& cpus);
  void on_containers_changed();
  void step_containers();
  void wake_late_containers() const;
  void step_cleanup(TimePoint now);

  // keeper_warm.cpp has --warm.
  // Gives the attempt to the rank's standby. Returns false if it has none that can take it.
  bool start_warm(std::uint32_t local_rank, const Words& environment, const cpu_set_t& cpus);
  bool records_imports(std::uint32_t local_rank) const;
  static void add_recorder(Rank& rank, Words& command, Words& environment);
  void on_warm_packet(const WarmPacket& packet);
  void note_cold_start(std::string_view why);

  // keeper_visits.cpp has shells and stacks.
  void on_visit(Visitor visitor);
  Result<> start_shell(Visitor& visitor);
  void step_stacks(TimePoint now);
  Result<> start_capture(StackCapture::Orders orders, TimePoint now);
  void end_capture(std::string_view failure);

  DaemonLink& link_;
  Standbys& standbys_;
  pb::KeeperStart start_;
  const pb::Launch& launch_;
  std::string mark_;
  KeeperCore core_;
  Containment containment_;
  Stopwatch frozen_time_;
  Fd signals_;
  Fd timer_;
  std::vector<Rank> ranks_;
  // prepare() makes these, and leaves the rest null if it stops early.
  std::unique_ptr<RankLauncher> launcher_;
  std::deque<pb::Launch> launches_;  // Those that the roles refer to.
  std::vector<RoleRun> roles_;       // By seat.
  std::map<std::uint32_t, WorldRun> worlds_;
  std::map<std::string, ImageFetch> images_;
  std::unique_ptr<OutputPump> output_;

  std::map<std::uint32_t, RankContainer> containers_;  // By local rank.
  std::unique_ptr<Cleanup> cleanup_;                   // It is made once no process of the ranks is left.
  std::string rank_states_;
  Path job_folder_;
  CopierProcess copier_{[this](const pb::FromCopier& message) { on_copier_message(message); }};
  pb::CopyReport copy_report_;
  MemoryWatch memory_;
  Linger linger_;
  MpichFiles mpich_files_;
  bool searched_open_files_ = false;
  bool is_prepared_ = false;  // Only the folders and the images may still be missing.
  bool has_images_ = false;
  std::set<std::uint32_t> signalled_seats_;
  Fd notes_;
  RankInput input_;
  std::optional<PaceMeter> pace_;
  ImportList imports_;
  bool has_noted_cold_start_ = false;
  Door door_;
  std::deque<Visitor> stack_visitors_;
  std::optional<StackCapture> capture_;
  Fd captures_for_;  // The visitor's connection. It is closed while the stacks of a hang are saved.
};

}  // namespace sc
