// Starts `score`, the command that runs jobs on a cluster, and shows and steers the cluster.
#include <malloc.h>

#include <csignal>
#include <exception>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "score/client/report.hpp"
#include "score/command_line.hpp"

int main(int argc, char** argv) {
  sc::ensure_standard_streams();
  (void)std::signal(SIGPIPE, SIG_IGN);
  sc::reuse_large_buffers();
  // Each node's name is looked up on a thread of its own, and a heap for each would cost more than the lookup.
  mallopt(M_ARENA_MAX, 1);
  // _exit() skips the destructors of statics, because a thread may be stuck on standard input or output.
  try {
    _exit(sc::run_command_line({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    _exit(sc::report({error.what()}, sc::kExitFailure));
  }
}
