// Guesses which MPI a command will load, and whether it uses JAX. It runs nothing, and can block on a disk.
//
// A wrapper such as `env`, `numactl`, `sh -c` or a shell script names the real program among its words, so each
// word is tried as a program. A wrong guess is cheap: a program that does not use PMIx ignores the server, and
// an MPI that is not found starts the server on demand.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/job/default_variables.hpp"
#include "scored/core/start_round.hpp"

namespace sc {

struct CommandFacts {
  MpiKind mpi = MpiKind::kUnknown;
  Path open_mpi_prefix;  // Where the job's Open MPI is installed; empty if unknown.
  bool uses_jax = false;
};

CommandFacts inspect_command(const Words& argv, const Path& directory, const Variables& variables);

}  // namespace sc
