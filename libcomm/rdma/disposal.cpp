#include "libcomm/rdma/disposal.hpp"

#include <atomic>
#include <mutex>

#include "libcomm/loop/worker.hpp"

namespace sc::rdma {

void dispose(EventLoop& loop, std::shared_ptr<void> remains) {
  // Never destroyed, for that would drop its jobs on the caller's thread.
  static auto* const worker = new Worker(loop);
  static std::mutex among_loops;
  static std::atomic<int> waiting = 0;
  if (waiting >= kMaxAwaitingDisposal) return;
  ++waiting;
  const std::scoped_lock lock(among_loops);
  worker->run([remains = std::move(remains)]() mutable {
    remains.reset();
    --waiting;
  });
}

}  // namespace sc::rdma
