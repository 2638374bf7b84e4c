// Kills what an attempt left when its keeper died or stopped answering. It blocks, so it runs on a Worker.
#pragma once

#include "libbase/os/process_tree.hpp"
#include "scored/attempt/attempt_files.hpp"

namespace sc {

inline constexpr std::string_view kKeeperProgram = "sckeeper";

struct SweepTarget {
  AttemptFiles files;
  std::string mark;
  // Children that this daemon had before it started any keeper. They are not ours to kill.
  Pids bystanders;
};

// Sends SIGKILL to the keeper and every process of the attempt. Returns those that it found: repeat until none.
Pids sweep_once(const SweepTarget& target);

}  // namespace sc
