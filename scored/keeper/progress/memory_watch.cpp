#include "scored/keeper/progress/memory_watch.hpp"

#include <fcntl.h>

namespace sc {
namespace {

constexpr Duration kReadingInterval = 50ms;
// A large process takes seconds to die, so an OOM kill is remembered for one to two of these intervals.
constexpr Duration kCountInterval = 10s;
constexpr int kPidBits = 22;
constexpr off_t kPagesOfAJoiner = off_t{1} << 39;

// Sets or clears a lock on a range of the file. A `length` of 0 reaches to the end.
void set_lock(const Fd& file, short type, off_t offset, off_t length) {
  const struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = length};
  fcntl(file.get(), F_OFD_SETLK, &lock);
}

off_t resident_pages(const Pids& processes) {
  off_t pages = 0;
  for (const pid_t pid : processes) {
    const std::string sizes = read_file(fmt::format("/proc/{}/statm", pid)).value_or("");
    if (const auto fields = split(sizes, ' '); fields.size() > 1)
      pages += parse_number<off_t>(fields[1]).value_or(0);
  }
  return pages;
}

}  // namespace

MemoryWatch::MemoryWatch(std::uint64_t minimum, bool has_joined_others)
    : minimum_(minimum),
      has_joined_others_(has_joined_others),
      next_reading_(minimum > 0 ? TimePoint() : kNever) {
  if (minimum == 0) return;
  lock_file_.reset(open("/proc/meminfo", O_RDONLY | O_CLOEXEC));
  // Every guarded job locks the first byte, so one that is alone need not wait for others to post a size.
  set_lock(lock_file_, F_RDLCK, 0, 1);
}

bool MemoryWatch::is_locked_from(off_t offset) const {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset};
  return fcntl(lock_file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::optional<MemoryReading> MemoryWatch::step(const Containment& job, TimePoint now) {
  if (now >= next_count_) {
    kills_ = {kills_[1], count_oom_kills()};
    if (next_count_ == TimePoint()) kills_[0] = kills_[1];
    next_count_ = now + kCountInterval;
  }
  if (now < next_reading_) return {};
  next_reading_ = now + kReadingInterval;
  const auto memory = read_host_memory();
  if (!memory) return {};
  if (memory->available >= minimum_) {
    if (size_lock_ != 0) set_lock(lock_file_, F_UNLCK, 1, 0);
    size_lock_ = 0;
    return MemoryReading{memory->available};
  }
  if (size_lock_ == 0) {
    // The pid in the low bits breaks a tie between jobs of the same size.
    const off_t pages = resident_pages(job.processes()) + (has_joined_others_ ? kPagesOfAJoiner : 0);
    size_lock_ = (pages << kPidBits) + getpid();
    set_lock(lock_file_, F_RDLCK, size_lock_, 1);
  }
  return MemoryReading{memory->available, is_locked_from(0), is_locked_from(size_lock_ + 1)};
}

void MemoryWatch::retire() {
  set_lock(lock_file_, F_UNLCK, 0, 0);
  next_reading_ = kNever;
}

}  // namespace sc
