// Finds the MPI that a command will load, and whether it uses JAX, by reading files and running nothing. It can
// block on a disk.
//
// A wrapper such as `env`, `numactl`, `sh -c` or a shell script names the real program among its words, so each
// word is tried as one. A wrong guess is cheap: a program that does not use PMIx ignores it.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/job/job_variables.hpp"
#include "scored/keeper/scan/mpi_choice.hpp"

namespace sc {

struct CommandFacts {
  MpiKind mpi = MpiKind::kUnknown;
  Path open_mpi_prefix;  // where the job's Open MPI is installed, if that could be told
  bool uses_jax = false;
};

CommandFacts inspect_command(const Words& argv, const Path& directory, const Variables& variables);

}  // namespace sc
