// How a subcommand of scfabric ends: with its result on standard output, or a sentence on standard error.
#pragma once

#include "libbase/exit_codes.hpp"
#include "libbase/os/fd.hpp"

namespace sc {

// Each returns the exit code.
inline int refuse(const std::string& why, int code = kExitUsage) {
  (void)write_all(STDERR_FILENO, why + "\n");
  return code;
}

inline int answer(const Result<std::string>& text) {
  const auto written = text.and_then([](const std::string& bytes) { return write_all(STDOUT_FILENO, bytes); });
  return written ? 0 : refuse(written.error().message, kExitFailure);
}

}  // namespace sc
