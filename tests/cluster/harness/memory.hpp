// Helpers that measure and limit the memory of a process.
#pragma once

#include "tests/cluster/harness/process.hpp"
#include "tests/cluster/harness/sanitizers.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

// Memory cannot be judged under a sanitizer, whose own use dwarfs the program's.
inline constexpr bool kMemoryCanBeJudged = !kIsSanitized;

inline std::uint64_t memory_figure(pid_t pid, std::string_view field) {
  for (const auto& line : lines(contents(fmt::format("/proc/{}/status", pid)))) {
    if (line.starts_with(field)) return std::stoull(line.substr(line.find(':') + 1)) * kKiB;
  }
  throw std::runtime_error(fmt::format("process {} has ended", pid));
}

inline std::uint64_t resident_memory(pid_t pid) { return memory_figure(pid, "VmRSS:"); }
// Leaves out the pages of programs and libraries, which all processes share.
inline std::uint64_t own_memory(pid_t pid) {
  return memory_figure(pid, "RssAnon:") + memory_figure(pid, "RssShmem:");
}
// Returns the peak resident memory of a process.
inline std::uint64_t peak_memory(pid_t pid) { return memory_figure(pid, "VmHWM:"); }

// Returns a command line that runs `argv` so that allocations beyond `bytes` fail.
inline Words within_memory(std::uint64_t bytes, const Words& argv) {
  return kMemoryCanBeJudged ? Words{"prlimit", fmt::format("--data={}", bytes)} + argv : argv;
}

}  // namespace sc::test
