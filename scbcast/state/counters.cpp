#include "scbcast/state/counters.hpp"

#include "libbase/config/event_types.hpp"

namespace sc {
namespace {

void add(RecoveryHistogram& histogram, double seconds) {
  for (std::size_t index = 0; index < RecoveryHistogram::kBounds.size(); ++index) {
    if (seconds <= RecoveryHistogram::kBounds[index]) ++histogram.at_most[index];
  }
  ++histogram.count;
  histogram.sum += seconds;
}

}  // namespace

std::optional<double> recovery_seconds(const pb::Attempt& failed, const pb::Attempt& next) {
  if (failed.cause().unix_ms() == 0 || next.running_unix_ms() == 0) return {};
  // A preempted job waits for as long as the other runs, which is no recovery.
  if (failed.ending() == "preempted") return {};
  // The wall clock may have been set back in between.
  return static_cast<double>(std::max<std::int64_t>(next.running_unix_ms() - failed.cause().unix_ms(), 0)) /
         1e3;
}

ClusterCounters::ClusterCounters() {
  for (const auto type : kWatcherEventTypes) events_.emplace(type, 0);
  events_.emplace("other", 0);
}

void ClusterCounters::on_update(const Update& update) {
  if (const pb::Event* event = new_events_.pick(update)) {
    // A newer watcher may have more types.
    ++events_[events_.contains(event->type()) ? event->type() : "other"];
  }
  if (const auto* snapshot = std::get_if<Snapshot>(&update)) {
    count_recoveries(snapshot->status);
    ++snapshots_;
  }
}

void ClusterCounters::count_recoveries(const pb::Status& status) {
  std::map<std::uint64_t, std::uint32_t> counted;
  for (const auto& job : status.jobs()) {
    for (int index = 1; index < job.attempts_size(); ++index) {
      const pb::Attempt& attempt = job.attempts(index);
      const auto seconds = recovery_seconds(job.attempts(index - 1), attempt);
      if (!seconds) continue;
      if (snapshots_ > 0 && attempt.number() > counted_attempts_[job.id()]) add(recoveries_, *seconds);
      counted[job.id()] = attempt.number();
    }
  }
  counted_attempts_ = std::move(counted);
}

}  // namespace sc
