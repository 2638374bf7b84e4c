// Where `score run` runs its job.
#pragma once

#include "score/commands/commands.hpp"

namespace sc {

struct LaunchTarget {
  enum class Kind : std::uint8_t { kConfigured, kLocal, kRemoteShell, kSlurm };
  Kind kind = Kind::kConfigured;
  std::uint32_t local_nodes = 0;
  Hosts hosts;  // on a configured cluster, none means any
  Words remote_shell;
};

// The first that applies: --local; a config; a Slurm allocation; -H; this host, for a job of one node.
Result<LaunchTarget> choose_launch_target(const Path& config, const RunOptions& options,
                                          const pb::JobSpec& spec);

}  // namespace sc
