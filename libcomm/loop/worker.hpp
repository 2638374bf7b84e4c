// A thread for calls that can block, such as those to a disk, a name server, exec or a terminal.
//
// Jobs run in order. The queue has no limit, so each caller must bound what it has waiting, usually to one job
// for each attempt or connection. The thread starts with the first job. It is never joined, because it may be
// stuck, so a job must own everything that it touches.
#pragma once

#include <memory>
#include <type_traits>

#include "libcomm/loop/event_loop.hpp"

namespace sc {

// Returns a callback that runs `job`, and then posts a call of `done` with the result.
template <typename Job, typename Done>
Callback then_post(Job job, Done done, std::function<void(Callback)> post) {
  return [job = std::move(job), done = std::move(done), post = std::move(post)]() mutable {
    auto result = std::make_shared<std::invoke_result_t<Job>>(job());
    post([result = std::move(result), done = std::move(done)]() mutable { done(std::move(*result)); });
  };
}

class Worker {
 public:
  explicit Worker(EventLoop& loop);
  // Drops the jobs that have not started.
  ~Worker();

  // Starts the thread, unless it runs already. Returns false if the host is out of threads. Jobs then wait in
  // the queue, and each call of run() tries again.
  bool start_thread();

  void run(Callback job);

  // Runs `job` on the thread, and then calls `done` on the loop with what the job returned.
  template <typename Job, typename Done>
  void run(Job job, Done done, CallSite origin = CallSite::current()) {
    run(then_post(std::move(job), lifetime_.guard(std::move(done)), loop_.remote(origin)));
  }

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  EventLoop& loop_;
  Lifetime lifetime_;
};

}  // namespace sc
