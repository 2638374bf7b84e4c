// Reads the host's free memory for the memory guard. The guard is in the keeper, which runs at a high priority
// and from locked pages, and so can still act when little else can.
//
// The keepers of a host must agree on whose job is killed, without help from scored or a disk. When memory is
// short, each locks the byte of /proc/meminfo whose offset is its job's size. The one that finds no lock above
// its own has the largest job. A job that has joined others on their slots counts as larger than any of those,
// so that ten minutes of sharing cannot end a run of a week.
#pragma once

#include <array>

#include "scored/attempt/containment.hpp"
#include "scored/attempt/host_memory.hpp"
#include "scored/core/keeper_core.hpp"

namespace sc {

class MemoryWatch {
 public:
  // A `minimum` of 0 turns the guard off.
  MemoryWatch(std::uint64_t minimum, bool has_joined_others);

  // Returns a reading if one is due.
  std::optional<MemoryReading> step(const Containment& job, TimePoint now);
  TimePoint next_deadline() const { return std::min(next_reading_, next_count_); }
  bool is_short() const { return size_lock_ != 0; }
  // Returns whether any job on the host is below its own minimum.
  bool is_any_job_short() const { return is_locked_from(1); }
  // Releases the locks, so that the next largest job can be judged. Call it once the job's processes are gone.
  void retire();

  // Returns whether the OOM killer has recently killed any process. The kernel names its victims only in its
  // log, which few users may read.
  bool kernel_just_killed() const { return count_oom_kills() > kills_[0]; }

 private:
  bool is_locked_from(off_t offset) const;

  std::uint64_t minimum_;
  bool has_joined_others_;
  Fd lock_file_;
  off_t size_lock_ = 0;  // The offset that we have locked; 0 unless memory is short.
  TimePoint next_reading_;
  TimePoint next_count_;
  std::array<std::uint64_t, 2> kills_{};  // The last two counts of OOM kills, the older one first.
};

}  // namespace sc
