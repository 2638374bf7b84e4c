#include "libcomm/loop/worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "libbase/flight/flight_recorder.hpp"

namespace sc {

struct Worker::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Callback> jobs;
  bool started = false;
  bool closed = false;

  // Waits for the next job and returns it, or returns null once the queue is closed.
  Callback take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return closed || !jobs.empty(); });
    if (closed) return nullptr;
    Callback job = std::move(jobs.front());
    jobs.pop_front();
    return job;
  }
};

Worker::Worker(EventLoop& loop) : queue_(std::make_shared<Queue>()), loop_(loop) {}

Worker::~Worker() {
  const std::scoped_lock lock(queue_->mutex);
  queue_->closed = true;
  note_change(Gauge::kWorkerJobs, -std::ssize(queue_->jobs));
  queue_->changed.notify_one();
}

void Worker::run(Callback job) {
  {
    const std::scoped_lock lock(queue_->mutex);
    queue_->jobs.push_back(std::move(job));
    note_change(Gauge::kWorkerJobs, 1);
  }
  queue_->changed.notify_one();
  start_thread();
}

bool Worker::start_thread() {
  if (queue_->started) return true;
  try {
    std::thread([queue = queue_] {
      while (const Callback next = queue->take()) {
        next();
        note_change(Gauge::kWorkerJobs, -1);
      }
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  queue_->started = true;
  return true;
}

}  // namespace sc
