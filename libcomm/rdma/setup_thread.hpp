// The thread that sets connections up. Opening a device, making queues and changing their state all wait for
// the adapter's firmware or for a kernel lock, so no loop may do them.
//
// There is one for the whole process. It never ends, because `rdma resource` finds an object's owner through
// the thread that made it.
#pragma once

#include "libcomm/loop/worker.hpp"

namespace sc::rdma {

// Jobs run in order. Each listener and each try at a connection has at most one waiting.
void run_setup_job(EventLoop& loop, Callback job);
// Tries that were given up leave their jobs behind while the thread is stuck. If this is true, start no more.
bool is_setup_overloaded();

// Calls `done` on the loop with what `job` returned.
template <typename Job, typename Done>
void run_setup_job(EventLoop& loop, Job job, Done done, CallSite origin = CallSite::current()) {
  run_setup_job(loop, then_post(std::move(job), std::move(done), loop.remote(origin)));
}

}  // namespace sc::rdma
