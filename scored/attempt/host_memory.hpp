// What the kernel says of the whole host's memory. Unlike a cgroup's figures, these include what a GPU with
// unified memory has taken. Neither call waits for a disk.
#pragma once

#include <cstdint>
#include <optional>

namespace sc {

struct HostMemory {
  std::uint64_t available = 0;
  std::uint64_t total = 0;
};

std::optional<HostMemory> read_host_memory();
// How many processes the kernel has killed for memory since boot, for a cgroup's limit too.
std::uint64_t count_oom_kills();

}  // namespace sc
