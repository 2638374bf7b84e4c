// Decides where `score run` runs its job.
#pragma once

#include "score/run/run_options.hpp"

namespace sc {

struct LaunchTarget {
  enum class Kind : std::uint8_t { kConfigured, kLocal, kRemoteShell, kSlurm };
  Kind kind = Kind::kConfigured;
  std::uint32_t local_nodes = 0;
  Hosts hosts;  // On a configured cluster, an empty list means any nodes.
  Words remote_shell;
};

// Chooses the first that applies: --local, a config, a Slurm allocation, -H, or this host for a one-node job.
Result<LaunchTarget> choose_launch_target(const Path& config, const RunOptions& options);

}  // namespace sc
