// Destroys what is left of connections, off the loop. The kernel first waits for a connection's packets to
// leave, which takes seconds when its cable has just been pulled.
#pragma once

#include <memory>

#include "libcomm/loop/event_loop.hpp"

namespace sc::rdma {

// Each holds locked memory. Past this many the caller does the work itself, and any stall of its loop is
// logged.
inline constexpr int kMaxAwaitingDisposal = 1024;

// `remains` must no longer use the loop.
void dispose(EventLoop& loop, std::shared_ptr<void> remains);

}  // namespace sc::rdma
