// A process that the keeper runs for the job beside its ranks, such as a probe. It runs as the ranks do, and is
// frozen and killed with them. Its output is kept only to explain a failure.
#pragma once

#include "scored/keeper/launch/rank_launcher.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

class HelperProcess {
 public:
  // If they are open, `link` becomes the aide's descriptor kRankPmiFd, and `input` its standard input.
  Result<> start(const RankLauncher& launcher, const Words& argv, const Words& environment, Fd link = {},
                 Fd input = {});
  // 0 unless it has been started, and not yet reaped.
  pid_t pid() const { return pid_; }
  void watch(PollSet& ready);
  // With what it started.
  void kill() const;
  // The keeper has reaped it. Returns how it failed, continuing "it ", or nothing if it succeeded.
  std::string on_exit(int wait_status);

 private:
  bool read_remarks();

  pid_t pid_ = 0;
  Fd remarks_;
  std::string last_remarks_;
};

}  // namespace sc
