// The subcommands of scfabric. Each ends with its result on standard output or a sentence on standard error,
// and returns the exit code.
#pragma once

#include "libbase/exit_codes.hpp"
#include "libbase/os/fd.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// `survey [--sysfs DIR] [--name HOST] [--no-discovery]` prints this host's Fabric as JSON. With --sysfs it
// reads only that folder. With --no-discovery an InfiniBand port still asks for its manager, but the subnet is
// not walked.
int run_survey(const Words& arguments);
// `subnets HOST [--no-discovery]` is the survey's child. It prints a Fabric of this host's InfiniBand ports,
// the managers that answer them, and the subnets that they are on.
int run_subnets(const Words& arguments);
// `manager DEVICE:PORT` prints the master subnet manager's "GUID LID DESCRIPTION", in decimal, or "none". It
// fails if it cannot ask. scored runs it.
int run_manager(const Words& arguments);
// `probe` and `bench` take their steps from scored: see dialogue.hpp.
int serve_probes(const Words& arguments);
int serve_bench(const Words& arguments);

// Prints why a subcommand failed, and returns `code`.
inline int refuse(const std::string& why, int code = kExitUsage) {
  (void)write_all(STDERR_FILENO, why + "\n");
  return code;
}

// Prints a subcommand's result or its error, and returns the exit code.
inline int answer(const Result<std::string>& text) {
  const auto written = text.and_then([](const std::string& bytes) { return write_all(STDOUT_FILENO, bytes); });
  return written ? 0 : refuse(written.error().message, kExitFailure);
}

}  // namespace sc
