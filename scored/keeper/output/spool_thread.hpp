// Writes the spool on a thread of its own, so that output reaches its reader whatever the disk does.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "scored/attempt/output_buffer.hpp"
#include "scored/attempt/spool.hpp"

namespace sc {

class SpoolThread {
 public:
  // `on_written` is called on the thread, after each write.
  SpoolThread(SpoolWriter writer, std::function<void()> on_written);
  ~SpoolThread() { finish(); }

  // Queues records without waiting for the disk. Nothing at or past `keep_from` is deleted to make room.
  void append(std::string_view records, std::uint64_t keep_from);
  // Returns whether the queue is full. The caller must append nothing while it is, which bounds the queue.
  bool is_full() const;
  // Returns when the write that is under way began, or kNever if there is none.
  TimePoint writing_since() const { return writing_since_; }
  // Gives up on what is queued, which leaves a gap in the spool.
  void skip_queued();
  // Returns the offset up to which output has been written, refused or skipped.
  std::uint64_t done() const { return done_; }

  // Waits until the queue is written, and returns the writer for the caller to see how that went.
  const SpoolWriter& finish();

 private:
  void run();

  SpoolWriter writer_;
  std::function<void()> on_written_;
  mutable std::mutex mutex_;  // Guards the next three members.
  OutputBuffer queue_;
  std::uint64_t keep_from_ = 0;
  bool finishing_ = false;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<TimePoint> writing_since_ = kNever;
  std::thread thread_;
};

}  // namespace sc
