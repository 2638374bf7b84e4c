// The keeper's shell: it carries out what KeeperCore decides, until no process of the attempt is left.
#pragma once

#include <deque>
#include <memory>

#include "scored/attempt/containment.hpp"
#include "scored/core/keeper_core.hpp"
#include "scored/keeper/contain/cleanup.hpp"
#include "scored/keeper/contain/rank_container.hpp"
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
  // The caller has blocked all signals; `signals` is a signalfd.
  Keeper(DaemonLink& link, pb::KeeperStart start, Fd signals);

  void run(std::string rank_oom_score);

 private:
  struct Rank {
    pid_t pid = 0;        // stays 0 in a container
    RankStreams streams;  // until it starts
    Fd pmi;               // our end
  };

  enum class Interface : std::uint8_t { kPmi, kPmix };

  Result<> prepare(std::string rank_oom_score);
  Result<> open_streams();
  void watch_progress(TimePoint now);
  void record_rank_states();
  void before_signals();
  void remove_mpi_files();
  void wait(TimePoint deadline);
  void obey(const pb::ToKeeper& message);
  void carry_out(const KeeperAction& action);
  void start_rank(std::uint32_t local_rank);
  void on_signals();
  void reap();
  void on_rank_exit(std::uint32_t local_rank, int wait_status);
  void read_pmi(std::uint32_t local_rank);
  void carry_out(const PmiWork& work, Interface from);
  void contribute(std::string part, Interface from);
  void on_gathered(const pb::Exchange& everyone);
  void give_up(const Error& error);
  // Adds a line to the job's standard error.
  void note(std::string_view text) const;
  pb::KeeperStatus status(TimePoint now) const;
  TimePoint next_deadline(TimePoint now) const;

  // In keeper_containers.cpp.
  Result<> start_container(std::uint32_t local_rank, const Words& environment);
  void on_containers_changed();
  void step_containers();
  void wake_late_containers() const;
  void step_aftermath(TimePoint now);
  bool is_tidying() const { return aftermath_ && !aftermath_->done(); }

  DaemonLink& link_;
  pb::KeeperStart start_;
  const pb::Launch& launch_;
  KeeperCore core_;
  PmiServer pmi_;
  Containment containment_;
  Fd signals_;
  Fd timer_;
  std::vector<Rank> ranks_;
  std::unique_ptr<RankLauncher> launcher_;
  std::unique_ptr<PmixService> pmix_;
  std::unique_ptr<OutputPump> output_;
  std::unique_ptr<ProgressMonitor> progress_;  // if the job has a hang or start-up timeout
  std::deque<RankContainer> containers_;       // by local rank, if the job has an image
  std::unique_ptr<Cleanup> aftermath_;         // once no process of the ranks is left
  std::string rank_states_;
  MemoryWatch memory_;
  Linger linger_;
  MpichFiles mpich_files_;
  bool searched_open_files_ = false;
  bool explained_script_ = false;
  std::deque<Interface> open_rounds_;  // who waits for each round of the all-gather
  Fd notes_;
  RankInput input_;
  pb::Control control_;
  std::string master_port_;
};

}  // namespace sc
