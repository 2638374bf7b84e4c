// The keeper's shell. It feeds KeeperCore with events and carries out what that decides, until no process of
// the attempt is left. Its functions are in four files, by topic.
#pragma once

#include <deque>
#include <memory>

#include "scored/attempt/containment.hpp"
#include "scored/core/keeper_core.hpp"
#include "scored/keeper/contain/cleanup.hpp"
#include "scored/keeper/contain/rank_container.hpp"
#include "scored/keeper/launch/copier_process.hpp"
#include "scored/keeper/launch/job_scan.hpp"
#include "scored/keeper/launch/linger.hpp"
#include "scored/keeper/launch/rank_launcher.hpp"
#include "scored/keeper/loop/daemon_link.hpp"
#include "scored/keeper/mpi/mpich_files.hpp"
#include "scored/keeper/mpi/pmi_server.hpp"
#include "scored/keeper/mpi/pmix_service.hpp"
#include "scored/keeper/output/output_pump.hpp"
#include "scored/keeper/output/rank_input.hpp"
#include "scored/keeper/progress/memory_watch.hpp"
#include "scored/keeper/progress/progress_monitor.hpp"

namespace sc {

class Keeper {
 public:
  // The caller must have blocked all signals. `signals` is a signalfd.
  Keeper(DaemonLink& link, pb::KeeperStart start, Fd signals);

  // Returns when the attempt has ended on this node. The ranks get `rank_oom_score` as their oom_score_adj.
  void run(std::string rank_oom_score);

 private:
  struct Rank {
    pid_t pid = 0;        // It stays 0 for a rank in a container.
    RankStreams streams;  // They are handed over when the rank starts.
    Fd pmi;               // The keeper's end of the rank's PMI socket.
  };
  // Who waits for a round of the all-gather.
  enum class Waiter : std::uint8_t { kCore, kPmi, kPmix };

  // keeper.cpp has the loop, and the start and end of ranks.
  Result<> prepare(std::string rank_oom_score);
  Result<> await_scan();
  Result<> open_streams();
  TimePoint step();
  void report_scan(const JobFindings& found, TimePoint now);
  void watch_progress(TimePoint now);
  void record_rank_states();
  void wait(TimePoint deadline);
  void obey(const pb::ToKeeper& message);
  void carry_out(const KeeperAction& action);
  void start_rank(std::uint32_t local_rank);
  void thaw() const;
  void signal_ranks(int signal);
  void on_signals();
  void reap();
  void on_rank_exit(std::uint32_t local_rank, int wait_status);
  void give_up(const Error& error);
  // Adds a line to the job's standard error.
  void note(std::string_view text) const;
  pb::KeeperStatus status(TimePoint now) const;
  TimePoint next_deadline(TimePoint now) const;

  // keeper_mpi.cpp has the all-gather, PMI and PMIx.
  PmixService::Handlers pmix_handlers();
  void open_pmix_port();
  void start_pmix_server();
  void read_pmi(std::uint32_t local_rank);
  void carry_out(const PmiWork& work, Waiter from);
  void contribute(std::string part, Waiter waiter);
  void on_gathered(const pb::Exchange& everyone);
  void find_open_mpich_files();
  void remove_mpi_files();

  // keeper_copies.cpp has --send and --keep.
  void steer_copier(CopierSteps::Step step);
  void on_copier_message(const pb::FromCopier& message);

  // keeper_containers.cpp has --container and --cleanup.
  Result<> start_container(std::uint32_t local_rank, const Words& environment);
  void on_containers_changed();
  void step_containers();
  void wake_late_containers() const;
  void step_cleanup(TimePoint now);

  DaemonLink& link_;
  pb::KeeperStart start_;
  const pb::Launch& launch_;
  std::string mark_;
  KeeperCore core_;
  PmiServer pmi_;
  Containment containment_;
  Fd signals_;
  Fd timer_;
  std::vector<Rank> ranks_;
  // prepare() makes these, and leaves the rest null if it stops early.
  std::unique_ptr<RankLauncher> launcher_;
  std::unique_ptr<JobScan> scan_;
  std::unique_ptr<PmixService> pmix_;
  std::unique_ptr<ProgressMonitor> progress_;  // It is null unless the job has a hang or start-up timeout.
  std::unique_ptr<OutputPump> output_;

  std::deque<RankContainer> containers_;  // By local rank, if the job has an image.
  std::unique_ptr<Cleanup> cleanup_;      // It is made once no process of the ranks is left.
  std::string rank_states_;
  Path job_folder_;
  CopierProcess copier_{[this](const pb::FromCopier& message) { on_copier_message(message); }};
  pb::CopyReport copy_report_;
  MemoryWatch memory_;
  Linger linger_;
  MpichFiles mpich_files_;
  bool searched_open_files_ = false;
  bool explained_script_ = false;
  std::deque<Waiter> open_rounds_;  // The oldest comes first.
  Fd notes_;
  RankInput input_;
};

}  // namespace sc
