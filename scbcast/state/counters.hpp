// What scbcast has counted since it started, for the metrics.
#pragma once

#include <array>
#include <atomic>
#include <map>

#include "scbcast/state/update.hpp"

namespace sc {

// From when a fault happened until every rank of the next attempt ran. Nothing while that is yet to come.
std::optional<double> recovery_seconds(const pb::Attempt& failed, const pb::Attempt& next);

struct RecoveryHistogram {
  static constexpr std::array kBounds{0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0};

  std::array<std::uint64_t, kBounds.size()> at_most{};
  std::uint64_t count = 0;
  double sum = 0;
};

// What came before the first snapshot is history, and is not counted.
class ClusterTally {
 public:
  ClusterTally();
  void on_news(const News& news);

  // Every type is there from the start, so that Prometheus sees the step from 0 to 1.
  const std::map<std::string, std::uint64_t>& events() const { return events_; }
  const RecoveryHistogram& recoveries() const { return recoveries_; }
  std::uint64_t snapshots() const { return snapshots_; }

 private:
  void count_recoveries(const pb::Status& status);

  NewEvents new_events_;
  std::map<std::string, std::uint64_t> events_;
  RecoveryHistogram recoveries_;
  std::map<std::uint64_t, std::uint32_t> counted_attempts_;  // by job: the last whose start is counted
  std::uint64_t snapshots_ = 0;
};

// Why a client was turned away or disconnected.
enum class Refusal : std::uint8_t { kFull, kSlowRequest, kStalled, kMemory };
inline constexpr std::array<std::string_view, 4> kRefusalNames{"full", "slow_request", "stalled", "memory"};

struct ClientTally {
  std::size_t connections = 0;
  std::size_t subscribers = 0;
  std::size_t waiting_bytes = 0;
  std::array<std::uint64_t, kRefusalNames.size()> refusals{};
};

// Written on the watcher's thread, and read on the clients'.
struct AlertTally {
  std::atomic<std::uint64_t> runs;
  std::atomic<std::uint64_t> failures;
  std::atomic<std::uint64_t> held_back;
};

}  // namespace sc
