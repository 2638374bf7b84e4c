#include "scored/keeper/output/output_pump.hpp"

#include <fcntl.h>

#include <limits>

#include "libbase/ids.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"

namespace sc {
namespace {

constexpr std::uint64_t kReaderWindow = 4 * kMiB;
constexpr std::uint64_t kNoReader = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kUsualPipe = 64 * kKiB;
// A pipe that was found full grows to this, so that a rank that writes much wakes each thread less often.
constexpr std::size_t kBusyPipe = 256 * kKiB;
// A pipe holds at most this much. It bounds the last reads, in case an unkillable process writes on.
constexpr std::size_t kLargestPipe = kMiB;
// A write counts as stalled only after this long, because a busy disk can take seconds, and giving up on it
// leaves a gap in `score logs`.
constexpr Duration kStalledWrite = 5s;

}  // namespace

OutputPump::OutputPump(std::vector<Source> sources, const Path& state_folder, const pb::Launch& launch)
    : sources_(std::move(sources)),
      has_reader_(!launch.spec().detached() || launch.spec().collected()),
      buffer_(kUsualPipe),
      read_(has_reader_ ? 0 : kNoReader),
      held_from_(read_.load()),
      has_ready_line_(own_ranks(launch).count),
      last_(row_count(launch), !launch.spec().detached() && !is_task(JobId{launch.job_id()})),
      feed_(state_folder, launch),
      spool_(
          {AttemptFiles(state_folder, AttemptId{launch.attempt_id()}).output_folder(), launch.output_limit()},
          [this] {
            wake_.ring();
            progress_.ring();
          }),
      thread_([this] { run(); }) {}

OutputPump::~OutputPump() {
  finishing_ = true;
  wake_.ring();
  thread_.join();
}

std::optional<pb::LastRecords> OutputPump::drain(bool has_failed) {
  finishing_ = true;
  wake_.ring();
  drained_.wait();
  if (auto whole = last_.take_whole()) return whole;
  if (last_.due_at() == kNever) return take_last_records();
  return has_failed || last_.has_sent() ? last_.take(last_.due_at()) : std::nullopt;
}

void OutputPump::on_read(std::uint64_t offset) {
  if (offset <= read_) return;
  read_ = std::min(offset, kNoReader);
  wake_.ring();
}

std::optional<pb::LastRecords> OutputPump::take_last_records() {
  const std::scoped_lock lock(last_mutex_);
  return std::exchange(last_records_, std::nullopt);
}

void OutputPump::hand_over_last_records() {
  auto last = last_.take(boot_now());
  if (!last) return;
  const std::scoped_lock lock(last_mutex_);
  last_records_ = std::move(last);
  progress_.ring();
}

void OutputPump::run() {
  for (const Source& source : sources_) set_nonblocking(source.pipe.get());
  while (!finishing_) run_once();
  finish();
}

TimePoint OutputPump::disk_given_up_at() const {
  const TimePoint since = spool_.writing_since();
  return has_reader_ && since != kNever ? since + kStalledWrite : kNever;
}

void OutputPump::run_once() {
  // The time is taken before the poll, so that a line is never cut while its end waits in the pipe.
  const TimePoint now = boot_now();
  feed_.on_read(read_);
  if (has_reader_ && held_from_ != feed_.start()) {
    held_from_ = feed_.start();
    progress_.ring();
  }
  feed_.step(now);
  hand_over_last_records();
  if (spool_.is_full() && now >= disk_given_up_at()) spool_.skip_queued();
  const bool waits_for_disk = spool_.is_full();
  const bool must_wait = waits_for_disk || end_ >= read_ + kReaderWindow;
  if (holds_ranks_up_ != must_wait) {
    holds_ranks_up_ = must_wait;
    progress_.ring();
  }

  PollSet ready;
  ready.add(wake_.fd(), POLLIN, [this] { wake_.clear(); });
  feed_.watch(ready);
  TimePoint deadline = std::min(feed_.next_deadline(), last_.due_at());
  if (must_wait) {
    // The write that is going to stall may not have begun yet, so the wait is bounded in any case.
    if (waits_for_disk) deadline = std::min({deadline, disk_given_up_at(), now + kStalledWrite});
    return ready.wait(deadline);
  }
  for (Source& source : sources_) {
    ready.add(source.pipe.get(), POLLIN, [this, &source] { pump(source); });
    deadline = std::min(deadline, source.lines.flush_at());
  }
  ready.wait(deadline);
  for (Source& source : sources_) {
    if (source.lines.flush_at() <= now) source.lines.flush(records_);
  }
  pass_on();
}

void OutputPump::finish() {
  for (Source& source : sources_) {
    for (std::size_t total = 0; total <= kLargestPipe;) {
      const std::size_t count = pump(source);
      if (count == 0) break;
      total += count;
    }
    source.lines.flush(records_);
    pass_on();
  }
  drained_.count_down();
  const SpoolWriter& spool = spool_.finish();
  // If the job has no reader, scored only has to be told of an end that the spool could not record.
  if (has_reader_ ? end_ > 0 : !spool.shows_end()) feed_.finish(end_, spool.has_skipped());
}

std::size_t OutputPump::pump(Source& source) {
  const ssize_t count = source.pipe ? read(source.pipe.get(), buffer_.data(), buffer_.size()) : 0;
  // A terminal ends with this error, where a pipe has an end of file.
  if (count == 0 || (count < 0 && errno == EIO)) {
    source.pipe.reset();
    source.lines.flush(records_);
  }
  if (count <= 0) return 0;
  const std::string_view bytes(buffer_.data(), static_cast<std::size_t>(count));
  const WallTime read_at = wall_now();
  source.lines.feed(bytes, boot_now(), std::min(read_at, latest_time_.load()), records_);
  if (!source.progress_pattern || source.progress_pattern->feed(bytes)) {
    ++progress_counts_[source.seat];
    progress_.ring();
  }
  if (source.ready_pattern && source.ready_pattern->feed(bytes)) {
    source.ready_pattern.reset();
    has_ready_line_[source.local_rank] = true;
    progress_.ring();
  }
  pass_on();
  if (bytes.size() >= kUsualPipe && !source.is_busy) {
    source.is_busy = true;
    buffer_.resize(kBusyPipe);
    // A rank may have made its pipe larger itself, and the kernel may refuse. Either way it stays as it is.
    if (std::cmp_less(fcntl(source.pipe.get(), F_GETPIPE_SZ), kBusyPipe))
      fcntl(source.pipe.get(), F_SETPIPE_SZ, static_cast<int>(kBusyPipe));
  }
  return static_cast<std::size_t>(count);
}

void OutputPump::pass_on() {
  if (records_.empty()) return;
  if (has_reader_) feed_.append(records_);
  spool_.append(records_, read_);
  last_.append(records_, boot_now());
  end_ += records_.size();
  records_.clear();
}

}  // namespace sc
