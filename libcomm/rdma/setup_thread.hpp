// The thread that sets connections up. Opening a device, making queues and changing their state all wait for
// the adapter's firmware or for a kernel lock, so no loop may do them.
//
// There is one for the whole process. It never ends, because `rdma resource` finds an object's owner through
// the thread that made it.
#pragma once

#include <memory>
#include <type_traits>

#include "libcomm/loop/event_loop.hpp"

namespace sc::rdma {

// Jobs run in order. Each listener and each try at a connection has at most one waiting.
void run_setup_job(EventLoop& loop, Callback job);
// Tries that were given up leave their jobs behind while the thread is stuck. If this is true, start no more.
bool is_setup_overloaded();

// Calls `done` on the loop with what `job` returned.
template <typename Job, typename Done>
void run_setup_job(EventLoop& loop, Job job, Done done) {
  run_setup_job(loop, [job = std::move(job), done = std::move(done), post = loop.remote()]() mutable {
    auto result = std::make_shared<std::invoke_result_t<Job>>(job());
    post([result = std::move(result), done = std::move(done)]() mutable { done(std::move(*result)); });
  });
}

}  // namespace sc::rdma
