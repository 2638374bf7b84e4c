#include "scbcast/http/reports.hpp"

namespace sc {

void Reports::on_update(const Update& update, TimePoint now) {
  counters_.on_update(update);
  cluster_metrics_.reset();
  if (std::holds_alternative<Snapshot>(update)) snapshot_time_ = now;
}

HttpResponse Reports::make(Report report, const ClientCounters& clients, TimePoint now) {
  if (report == Report::kStatus) {
    return {.type = "application/json", .body = {view_.snapshot().framed(Framing::kLine)}};
  }
  if (report == Report::kMetrics) {
    if (!cluster_metrics_) cluster_metrics_ = make_shared_bytes(cluster_metrics(view_.status(), counters_));
    const OwnState own{view_.is_stale(), now - snapshot_time_, counters_.snapshots(), clients};
    return {.type = kMetricsType, .body = {make_shared_bytes(own_metrics(own, alerts_)), *cluster_metrics_}};
  }
  if (!view_.is_stale()) return text_response(HttpStatus::kOk, "ok");
  return text_response(HttpStatus::kUnavailable,
                       "stale: no status from the watcher for " + format_duration(now - snapshot_time_));
}

}  // namespace sc
