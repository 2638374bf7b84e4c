// Merges flight records into a trace in Chrome's JSON format, in microseconds since 1970 by the watcher's
// clock.
#pragma once

#include <map>
#include <optional>

#include <nlohmann/json_fwd.hpp>

#include "libbase/flight/flight_format.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

// The records of one daemon, with its latest run first.
using Runs = std::vector<flight::Record>;

struct TraceLimits {
  std::size_t entries = SIZE_MAX;  // For each ring of a node. The newest entries are kept.
  std::optional<WallTime> until;
};

class TraceBuilder {
 public:
  explicit TraceBuilder(TraceLimits limits) : limits_(limits) {}

  // Adds the watcher's records. Call it before the others, if at all, because it sets the clock.
  void add_watcher(const Runs& runs);
  // Adds another daemon's records. `clock_offset` comes from its NodeView. Without that, or without the
  // watcher's record, the daemon is placed by its own wall clock.
  void add_daemon(const Runs& runs, std::optional<Duration> clock_offset);
  void add_attempts(const pb::JobView& job, WallTime now);
  void add_missing(const std::string& whose, const std::string& why);

  // Returns the whole trace. Nothing may be added afterwards.
  std::string finish();
  std::size_t daemons() const { return daemons_; }
  // Returns the nodes whose clocks could not be aligned by their heartbeats.
  const Words& unaligned() const { return unaligned_; }

 private:
  void add_runs(const Runs& runs, std::optional<Duration> to_wall, std::size_t max_entries);
  void add_run(const flight::Record& record, Duration to_wall, std::size_t max_entries);
  bool is_wanted(TimePoint time, Duration to_wall) const;
  void add_entry(const flight::ReadEntry& entry, Duration to_wall, nlohmann::json& event);
  void begin_process(const std::string& name, const std::string& label);
  void add_metadata(std::string_view name, int thread, const char* key, std::string_view value);
  // Sets the fields that all events have, and appends the event to the trace.
  void add_event(const char* phase, std::string_view name, Duration time, int thread, nlohmann::json& event);

  TraceLimits limits_;
  std::optional<Duration> watcher_to_wall_;
  std::string events_;  // Each is serialized at once, since a tree of them all would take far more memory.
  std::map<std::string, std::string> missing_;
  Words unaligned_;
  std::size_t daemons_ = 0, processes_ = 0, spans_ = 0;
};

}  // namespace sc
