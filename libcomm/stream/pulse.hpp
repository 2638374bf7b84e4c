// The pulse is a counter that this process's loop advances, and that a peer can read over RDMA without this
// host's CPU. It lets the peer tell a daemon that hangs from a host that is gone.
#pragma once

#include <cstdint>
#include <span>

namespace sc {

// Adds one to the counter. Only one thread may call it.
void advance_pulse();
// Returns the counter's bytes, which are big-endian, and start a page that holds nothing else.
std::span<std::byte> pulse_memory();

}  // namespace sc
