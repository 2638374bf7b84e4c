// Looks at the host's memory for the keeper, which runs at a high priority and from locked pages, and so can
// still act when little else can.
//
// The keepers of a host must agree on whose job dies, with no help from scored or a disk. Each that is short of
// memory locks the byte of /proc/meminfo whose offset is its job's size, and looks for a lock above its own.
#pragma once

#include <array>

#include "scored/attempt/containment.hpp"
#include "scored/attempt/host_memory.hpp"
#include "scored/core/keeper_core.hpp"

namespace sc {

class MemoryWatch {
 public:
  // A `minimum` of 0 turns the guard off.
  explicit MemoryWatch(std::uint64_t minimum);

  // A reading, whenever the guard is due to look.
  std::optional<MemoryReading> step(const Containment& job, TimePoint now);
  TimePoint next_deadline() const { return std::min(next_reading_, next_count_); }
  // Call it once the job's processes are gone, so that the next largest may be judged.
  void retire();

  // The kernel counts its kills, but names them only in its log, which few may read.
  bool kernel_just_killed() const { return count_oom_kills() > kills_[0]; }

 private:
  bool is_locked_from(off_t offset) const;

  std::uint64_t minimum_;
  Fd board_;
  off_t bid_ = 0;  // the offset that we have locked; 0 unless memory is short
  TimePoint next_reading_;
  TimePoint next_count_;
  std::array<std::uint64_t, 2> kills_{};
};

}  // namespace sc
