// The metrics, in Prometheus's text format. Dashboards and alert rules rely on the names.
#pragma once

#include <string>

#include "libbase/time/time.hpp"
#include "scbcast/state/counters.hpp"

namespace sc {

inline constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";
// Jobs that have series of their own. Those that have not ended come first, and then the newest.
inline constexpr std::size_t kJobsInMetrics = 500;

// These change only with the watcher's news.
std::string cluster_metrics(const pb::Status& status, const ClusterTally& tally);

struct OwnState {
  bool stale = false;
  Duration snapshot_age{};
  std::uint64_t snapshots = 0;
  ClientTally clients;
};

std::string own_metrics(const OwnState& state, const AlertTally& alerts);

}  // namespace sc
