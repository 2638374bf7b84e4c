// Reads the ranks' notify sockets and runs the job's probe for ProgressCore, which detects hangs.
#pragma once

#include "scored/core/progress_core.hpp"
#include "scored/keeper/launch/helper_process.hpp"
#include "scored/keeper/progress/notify_socket.hpp"

namespace sc {

class ProgressMonitor {
 public:
  ProgressMonitor(const pb::Launch& launch, std::uint32_t first_rank, const RankLauncher& launcher);

  // Opens the rank's socket, and adds the variables that name it.
  Result<> offer_socket(std::uint32_t local_rank, Words& environment);
  void set_probe_environment(Words environment) { probe_environment_ = std::move(environment); }

  // Updates the timers, and starts or kills the probe. `running` says that the ranks are free to make progress,
  // and `output_count` grows with output that counts as progress.
  void step(bool running, std::uint64_t output_count, TimePoint now);
  void watch(PollSet& ready);
  void on_child_exit(pid_t pid, int wait_status, TimePoint now);
  void on_rank_exit(std::uint32_t local_rank, TimePoint now) { core_.on_rank_exit(local_rank, now); }
  void stop_probe() const { probe_.kill(); }

  // Returns how the probe last failed, with its last line of output. Only the job's user may see that line, so
  // it must stay out of the job's reason, which is public.
  const std::string& probe_failure() const { return probe_failure_; }
  const ProgressCore& core() const { return core_; }

 private:
  void read_notices(std::uint32_t local_rank);

  const pb::Launch& launch_;
  const RankLauncher& launcher_;
  ProgressCore core_;
  std::vector<NotifySocket> sockets_;
  std::uint64_t output_count_ = 0;
  Words probe_environment_;
  HelperProcess probe_;
  std::string probe_failure_;
};

}  // namespace sc
