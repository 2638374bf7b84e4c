// The answers to /api/status, /metrics and /healthz. Each is written out once, however many ask for it.
#pragma once

#include "scbcast/http/metrics.hpp"
#include "scbcast/http/routes.hpp"
#include "scbcast/state/cluster_view.hpp"

namespace sc {

class Reports {
 public:
  Reports(Picture& picture, const AlertTally& alerts, TimePoint now)
      : picture_(picture), alerts_(alerts), snapshot_time_(now) {}

  void on_news(const News& news, TimePoint now);
  HttpResponse make(Report report, const ClientTally& clients, TimePoint now);

 private:
  Picture& picture_;
  const AlertTally& alerts_;
  ClusterTally tally_;
  TimePoint snapshot_time_;
  std::optional<SharedBytes> cluster_metrics_;
};

}  // namespace sc
