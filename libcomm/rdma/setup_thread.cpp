#include "libcomm/rdma/setup_thread.hpp"

#include <atomic>
#include <mutex>

namespace sc::rdma {
namespace {

constexpr int kMaxWaiting = 4096;

std::atomic<int> waiting = 0;

}  // namespace

void run_setup_job(EventLoop& loop, Callback job) {
  // Never destroyed, for that would drop its jobs on the caller's thread.
  static auto* const worker = new Worker(loop);
  static std::mutex among_loops;
  ++waiting;
  const std::scoped_lock lock(among_loops);
  worker->run([job = std::move(job)] {
    job();
    --waiting;
  });
}

bool is_setup_overloaded() { return waiting >= kMaxWaiting; }

}  // namespace sc::rdma
