// Writes the metrics in Prometheus's text format. Dashboards and alert rules rely on their names.
#pragma once

#include <string>

#include "libbase/time/time.hpp"
#include "scbcast/state/counters.hpp"

namespace sc {

inline constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";
// At most this many jobs have series of their own. Those that have not ended come first, and then the newest.
inline constexpr std::size_t kJobsInMetrics = 500;

// Returns the cluster's metrics. They change only with an update, so the caller may cache them.
std::string cluster_metrics(const pb::Status& status, const ClusterCounters& counters);

struct OwnState {
  bool stale = false;
  Duration snapshot_age{};
  std::uint64_t snapshots = 0;
  ClientCounters clients;
};

std::string own_metrics(const OwnState& state, const AlertCounters& alerts);

}  // namespace sc
