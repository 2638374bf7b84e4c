#include "scored/keeper/output/spool_thread.hpp"

#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr std::uint64_t kQueueBytes = 4 * kMiB;

}  // namespace

SpoolThread::SpoolThread(SpoolWriter writer, std::function<void()> on_written)
    : writer_(std::move(writer)), on_written_(std::move(on_written)) {}

void SpoolThread::append(std::string_view records, std::uint64_t keep_from) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.append(records);
    keep_from_ = keep_from;
  }
  changed_.notify_one();
  // The thread starts with the first output, so that it does not delay the launch.
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
}

bool SpoolThread::is_full() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size() >= kQueueBytes;
}

void SpoolThread::skip_queued() {
  const std::scoped_lock lock(mutex_);
  queue_.drop_before(queue_.end());
}

const SpoolWriter& SpoolThread::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return writer_;
}

void SpoolThread::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return finishing_ || queue_.end() > writer_.end(); });
    if (queue_.end() == writer_.end()) break;
    // After skip_queued() there may be no records, and then the write only marks the gap.
    const std::uint64_t offset = queue_.start();
    const std::string records = queue_.size() > 0 ? queue_.take_first_chunk() : "";
    const std::uint64_t keep_from = keep_from_;
    lock.unlock();
    writing_since_ = boot_now();
    writer_.append(offset, records, keep_from);
    writing_since_ = kNever;
    done_ = writer_.end();
    on_written_();
    lock.lock();
  }
  // The disk may have recovered since it refused the last records, so the end is marked once more.
  if (!writer_.shows_end()) writer_.append(writer_.end(), {}, keep_from_);
}

}  // namespace sc
