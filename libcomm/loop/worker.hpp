// A thread for calls that can block: disks, name lookups, exec, a terminal.
//
// Jobs run in order. The queue has no limit of its own, so each caller bounds what it has waiting, usually to
// one job for each attempt or connection. The thread starts with the first job and is never joined, as it may
// be stuck: a job owns all that it touches.
#pragma once

#include <memory>
#include <type_traits>

#include "libcomm/loop/event_loop.hpp"

namespace sc {

class Worker {
 public:
  explicit Worker(EventLoop& loop);
  // Drops the jobs that have not started.
  ~Worker();

  void run(Callback job);

  // Calls `done` on the loop with what `job` returned.
  template <typename Job, typename Done>
  void run(Job job, Done done) {
    run([job = std::move(job), done = lifetime_.guard(std::move(done)), post = post_]() mutable {
      auto result = std::make_shared<std::invoke_result_t<Job>>(job());
      post([result, done = std::move(done)]() mutable { done(std::move(*result)); });
    });
  }

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  std::function<void(Callback)> post_;
  Lifetime lifetime_;
};

}  // namespace sc
