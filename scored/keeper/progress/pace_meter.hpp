// The shell of PaceCore. It glances at the ranks through /proc, which neither stops nor wakes them.
#pragma once

#include <functional>

#include "libbase/os/process_tree.hpp"
#include "scored/core/pace_core.hpp"

namespace sc {

class PaceMeter {
 public:
  PaceMeter(std::size_t ranks, Duration span) : core_(ranks, span), threads_(ranks) {}

  // `first_process` gives that of a local rank, or 0 if the rank does not run.
  void step(bool ranks_run, const std::function<pid_t(std::uint32_t)>& first_process, TimePoint now);
  TimePoint next_deadline() const { return next_glance_; }
  const pb::Pace& report() const { return core_.report(); }

 private:
  // A rank's main thread, with the kernel's totals at the last glance.
  struct Thread {
    pid_t id = 0;
    Glance totals;
  };

  PaceCore core_;
  std::vector<Thread> threads_;
  std::uint32_t glances_ = 0;
  TimePoint next_glance_ = kNever;
};

}  // namespace sc
