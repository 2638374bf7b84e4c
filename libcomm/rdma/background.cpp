#include "libcomm/rdma/background.hpp"

#include <atomic>
#include <mutex>

namespace sc::rdma {
namespace {

constexpr int kMaxAwaitingSetup = 4096;

std::atomic<int> awaiting_setup = 0;
std::atomic<int> awaiting_disposal = 0;
// A Worker takes jobs from one thread at a time, and a process may have several loops.
std::mutex workers_mutex;

}  // namespace

// Neither worker is ever destroyed, because that would destroy its waiting jobs on the caller's thread.
void run_setup_job(EventLoop& loop, Callback job) {
  static auto* const worker = new Worker(loop);
  ++awaiting_setup;
  const std::scoped_lock lock(workers_mutex);
  worker->run([job = std::move(job)] {
    job();
    --awaiting_setup;
  });
}

bool is_setup_overloaded() { return awaiting_setup >= kMaxAwaitingSetup; }

void dispose(EventLoop& loop, std::shared_ptr<void> object) {
  static auto* const worker = new Worker(loop);
  if (awaiting_disposal >= kMaxAwaitingDisposal) return;
  ++awaiting_disposal;
  const std::scoped_lock lock(workers_mutex);
  worker->run([object = std::move(object)]() mutable {
    object.reset();
    --awaiting_disposal;
  });
}

}  // namespace sc::rdma
