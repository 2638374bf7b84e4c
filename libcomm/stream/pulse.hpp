// A counter that this process's loop advances, and that a peer's NIC can read over RDMA. It tells a daemon that
// hangs from a host that is gone.
#pragma once

#include <cstdint>
#include <span>

namespace sc {

// Only one thread may call it.
void advance_pulse();
// The counter, big-endian, at the start of a page that holds nothing else.
std::span<std::byte> pulse_memory();

}  // namespace sc
