// Makes the answers to /api/status, /metrics and /healthz. Large ones are serialized once for all clients.
#pragma once

#include "scbcast/http/metrics.hpp"
#include "scbcast/http/routes.hpp"
#include "scbcast/state/cluster_view.hpp"

namespace sc {

class Reports {
 public:
  Reports(ClusterView& view, const AlertCounters& alerts, TimePoint now)
      : view_(view), alerts_(alerts), snapshot_time_(now) {}

  void on_update(const Update& update, TimePoint now);
  HttpResponse make(Report report, const ClientCounters& clients, TimePoint now);

 private:
  ClusterView& view_;
  const AlertCounters& alerts_;
  ClusterCounters counters_;
  TimePoint snapshot_time_;
  std::optional<SharedBytes> cluster_metrics_;
};

}  // namespace sc
