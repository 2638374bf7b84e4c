// The two threads that do RDMA's slow work, so that no event loop has to. All of a process's loops share them.
//
// The setup thread opens devices, makes queues and changes their state, each of which waits for the adapter's
// firmware or for a kernel lock. It never ends, because `rdma resource` finds an object's owner through the
// thread that made the object.
//
// The disposal thread destroys closed connections. The kernel first waits for a connection's packets to leave,
// which takes seconds when its cable has just been pulled.
#pragma once

#include "libcomm/loop/worker.hpp"

namespace sc::rdma {

// Queues a job for the setup thread. Each listener and each connection in progress has at most one waiting.
void run_setup_job(EventLoop& loop, Callback job);
// Returns whether to start no more connections. Abandoned ones leave their jobs queued while the thread is
// stuck.
bool is_setup_overloaded();

// Runs `job` on the setup thread, and then calls `done` on the loop with what the job returned.
template <typename Job, typename Done>
void run_setup_job(EventLoop& loop, Job job, Done done, CallSite origin = CallSite::current()) {
  run_setup_job(loop, then_post(std::move(job), std::move(done), loop.remote(origin)));
}

// Each connection that awaits disposal holds locked memory, so their number is bounded.
inline constexpr int kMaxAwaitingDisposal = 1024;

// Destroys `object`, which must have stopped using the loop, on the disposal thread. Past the bound, it does so
// on the caller's thread, and any stall of the loop is logged as usual.
void dispose(EventLoop& loop, std::shared_ptr<void> object);

}  // namespace sc::rdma
