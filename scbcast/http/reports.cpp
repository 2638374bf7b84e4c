#include "scbcast/http/reports.hpp"

namespace sc {

void Reports::on_news(const News& news, TimePoint now) {
  tally_.on_news(news);
  cluster_metrics_.reset();
  if (std::holds_alternative<Snapshot>(news)) snapshot_time_ = now;
}

HttpResponse Reports::make(Report report, const ClientTally& clients, TimePoint now) {
  if (report == Report::kStatus) {
    return {.type = "application/json", .body = {picture_.snapshot().framed(Framing::kLine)}};
  }
  if (report == Report::kMetrics) {
    if (!cluster_metrics_) cluster_metrics_ = share(cluster_metrics(picture_.status(), tally_));
    const OwnState own{picture_.is_stale(), now - snapshot_time_, tally_.snapshots(), clients};
    return {.type = kMetricsType, .body = {share(own_metrics(own, alerts_)), *cluster_metrics_}};
  }
  if (!picture_.is_stale()) return text_response(HttpStatus::kOk, "ok");
  return text_response(HttpStatus::kUnavailable,
                       "stale: no status from the watcher for " + format_duration(now - snapshot_time_));
}

}  // namespace sc
