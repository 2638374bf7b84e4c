// The counters behind scbcast's metrics. They start at 0 when scbcast starts.
#pragma once

#include <array>
#include <atomic>
#include <map>

#include "scbcast/state/update.hpp"

namespace sc {

// Returns the time from a fault until every rank of the next attempt ran, or nothing if they have not yet.
std::optional<double> recovery_seconds(const pb::Attempt& failed, const pb::Attempt& next);

struct RecoveryHistogram {
  static constexpr std::array kBounds{0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0};

  std::array<std::uint64_t, kBounds.size()> at_most{};
  std::uint64_t count = 0;
  double sum = 0;
};

// Counts events and recoveries. Those from before the first snapshot are history, and are left out.
class ClusterCounters {
 public:
  ClusterCounters();
  void on_update(const Update& update);

  // Returns the count of each event type. Each starts at 0, so that Prometheus sees the step to 1.
  const std::map<std::string, std::uint64_t>& events() const { return events_; }
  const RecoveryHistogram& recoveries() const { return recoveries_; }
  std::uint64_t snapshots() const { return snapshots_; }

 private:
  void count_recoveries(const pb::Status& status);

  NewEvents new_events_;
  std::map<std::string, std::uint64_t> events_;
  RecoveryHistogram recoveries_;
  std::map<std::uint64_t, std::uint32_t> counted_attempts_;  // By job: the last attempt whose start is counted.
  std::uint64_t snapshots_ = 0;
};

// This says why a client was turned away or disconnected.
enum class Refusal : std::uint8_t { kFull, kSlowRequest, kStalled, kMemory };
inline constexpr std::array<std::string_view, 4> kRefusalNames{"full", "slow_request", "stalled", "memory"};

struct ClientCounters {
  std::size_t connections = 0;
  std::size_t subscribers = 0;
  std::size_t waiting_bytes = 0;
  std::array<std::uint64_t, kRefusalNames.size()> refusals{};
};

// These are written on the thread that talks to the watcher, and read on the one that serves clients.
struct AlertCounters {
  std::atomic<std::uint64_t> runs;
  std::atomic<std::uint64_t> failures;
  std::atomic<std::uint64_t> held_back;
};

}  // namespace sc
