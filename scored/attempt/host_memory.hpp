// Reads the kernel's figures for the memory of the whole host. Unlike a cgroup's figures, these include what a
// GPU with unified memory has taken. Neither call waits for a disk.
#pragma once

#include <cstdint>
#include <optional>

namespace sc {

struct HostMemory {
  std::uint64_t available = 0;
  std::uint64_t total = 0;
};

std::optional<HostMemory> read_host_memory();
// Returns how many processes the OOM killer has killed since boot, including those over a cgroup's limit.
std::uint64_t count_oom_kills();

}  // namespace sc
