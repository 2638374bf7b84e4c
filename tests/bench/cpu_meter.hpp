// Measures how much of a core a process uses.
#pragma once

#include <ctime>
#include <stdexcept>

#include <fmt/core.h>

#include "libbase/time/clock.hpp"

namespace sc::test {

// Returns the CPU time that all the threads of a process have used.
inline Duration cpu_time(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw std::runtime_error(fmt::format("process {} has ended", pid));
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

class CpuMeter {
 public:
  explicit CpuMeter(pid_t pid) : pid_(pid), before_(cpu_time(pid)) {}
  double percent() const { return 100.0 * (cpu_time(pid_) - before_) / (boot_now() - began_); }

 private:
  pid_t pid_;
  Duration before_;
  TimePoint began_ = boot_now();
};

}  // namespace sc::test
