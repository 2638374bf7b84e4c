// Runs one command and waits for it, for a subcommand that has no loop of its own.
#pragma once

#include "libcomm/loop/command_runner.hpp"

namespace sc {

// Returns when the command has ended. It reaps every child of this process.
inline CommandOutcome run_command(Command command) {
  EventLoop loop;
  CommandRunner runner(loop);
  std::optional<CommandOutcome> outcome;
  runner.run(std::move(command), [&](CommandOutcome ended) { outcome = std::move(ended); });
  while (!outcome) loop.run_one(1h);
  return std::move(*outcome);
}

}  // namespace sc
