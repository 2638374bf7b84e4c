// Flight records as one trace in Chrome's JSON format, on one clock: the watcher's, in microseconds since 1970.
#pragma once

#include <optional>

#include "libbase/flight/flight_format.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

// One daemon's: the latest run first.
using Runs = std::vector<flight::Record>;

struct TraceLimits {
  std::size_t entries = SIZE_MAX;  // of each ring of a node; the newest are kept
  std::optional<WallTime> until;
};

class TraceBuilder {
 public:
  explicit TraceBuilder(TraceLimits limits) : limits_(limits) {}

  // First, if at all, for it sets the clock.
  void add_watcher(const Runs& runs);
  // `clock_offset` is NodeView's. Without it, or the watcher's record, a daemon goes by its own wall clock.
  void add_daemon(const Runs& runs, std::optional<Duration> clock_offset);
  void add_attempts(const pb::JobView& job, WallTime now);
  void add_missing(const std::string& whose, const std::string& why);

  std::string finish() const;
  std::size_t daemons() const { return daemons_; }
  // The nodes that could not be aligned by heartbeat.
  const Words& unaligned() const { return unaligned_; }

 private:
  void add_runs(const Runs& runs, std::optional<Duration> to_wall, std::size_t max_entries);
  void add_run(const flight::Record& record, Duration to_wall, std::size_t max_entries);
  bool is_wanted(TimePoint time, Duration to_wall) const;
  void add_entry(const flight::ReadEntry& entry, Duration to_wall);
  void begin_process(const std::string& name, const std::string& label);
  void add_event(char phase, std::string_view name, Duration time, int thread, std::string_view more);

  TraceLimits limits_;
  std::optional<Duration> watcher_to_wall_;
  std::string events_;
  Words missing_, unaligned_;
  std::size_t daemons_ = 0, processes_ = 0, spans_ = 0;
};

}  // namespace sc
