#include "scbcast/alerts/alerts.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "libbase/config/event_types.hpp"
#include "libcomm/proto/status_json.hpp"

namespace sc {
namespace {

using Json = nlohmann::ordered_json;

// Snapshots come every second, so this limit is reached only if they stop.
constexpr std::size_t kMaxEndedJobs = 4096;

Words events_that_mean_trouble() {
  return {"node.lost",           "node.quarantined", "node.unhealthy", "link.down",          "link.unstable",
          "subnet_manager.lost", "job.restarted",    "job.hung",       "job.cleanup_failed", "job.failed",
          "cluster.restarted",   "watcher.lost",     "watcher.up"};
}

pb::Event own_event(const std::string& type, const std::string& message, WallTime wall) {
  pb::Event event;
  event.set_type(type);
  event.set_message(message);
  event.set_unix_ms(to_unix_ms(wall));
  return event;
}

std::string held_back_json(const std::map<std::string, std::size_t>& types, std::size_t count, WallTime wall) {
  Words counts;
  for (const auto& [type, number] : types) counts.push_back(fmt::format("{} {}", number, type));
  const std::string message =
      fmt::format("{} held back ({}); see `score events`", count_of(count, "more event"), join(counts, ", "));
  Json json = Json::parse(event_json(own_event("alerts.held_back", message, wall)));
  json["count"] = count;
  json["types"] = types;
  return json.dump();
}

}  // namespace

Alerts::Alerts(const BcastConfig& config, Duration watcher_patience)
    : chosen_(config.notify_events.value_or(events_that_mean_trouble())),
      interval_(config.notify_interval),
      watcher_patience_(watcher_patience) {}

void Alerts::on_update(const Update& update, TimePoint now, WallTime wall) {
  if (const pb::Event* event = new_events_.pick(update)) on_event(*event);
  if (const auto* snapshot = std::get_if<Snapshot>(&update)) on_snapshot(snapshot->status, wall);
  if (std::holds_alternative<WatcherAway>(update) && !watcher_lost_) {
    watcher_lost_at_ = std::min(watcher_lost_at_, now + watcher_patience_);
  }
}

void Alerts::on_timer(TimePoint now, WallTime wall) {
  if (now < watcher_lost_at_) return;
  watcher_lost_at_ = kNever;
  watcher_lost_ = true;
  raise_own("watcher.lost", "scbcast gets no status from the watcher; check scwatch and its log", wall);
}

std::optional<AlertBatch> Alerts::take_batch(TimePoint now, WallTime wall) {
  if (running_ || waiting() == 0 || now < next_run_) return {};
  running_ = true;
  next_run_ = now + interval_;
  if (waiting_.held_back > 0) {
    waiting_.lines += held_back_json(held_back_, waiting_.held_back, wall) + "\n";
    held_back_.clear();
  }
  return std::exchange(waiting_, {});
}

TimePoint Alerts::next_deadline() const {
  return std::min(watcher_lost_at_, running_ || waiting() == 0 ? kNever : next_run_);
}

bool Alerts::is_chosen(std::string_view type) const {
  return std::ranges::any_of(chosen_, [&](const std::string& one) { return event_type_matches(one, type); });
}

void Alerts::on_event(const pb::Event& event) {
  if (is_chosen(event.type())) return raise(event);
  if (event.type() != "job.ended" || !is_chosen("job.failed")) return;
  if (ended_jobs_.size() == kMaxEndedJobs) return raise(event);
  ended_jobs_.push_back(event);
}

void Alerts::on_snapshot(const pb::Status& status, WallTime wall) {
  watcher_lost_at_ = kNever;
  if (watcher_lost_) raise_own("watcher.up", "the watcher answers scbcast again", wall);
  watcher_lost_ = false;
  for (pb::Event& event : std::exchange(ended_jobs_, {})) {
    const auto job = std::ranges::find(status.jobs(), event.job(), &pb::JobView::id);
    // A job that is no longer listed may have failed, so its event is passed on unchanged.
    const bool listed = job != status.jobs().end();
    if (listed && job->state() != pb::FAILED) continue;
    if (listed) event.set_type("job.failed");
    raise(event);
  }
}

void Alerts::raise_own(const std::string& type, const std::string& message, WallTime wall) {
  if (is_chosen(type)) raise(own_event(type, message, wall));
}

// Queues an event. Of a flood, the first events are kept, as they are the likeliest to be its cause.
void Alerts::raise(const pb::Event& event) {
  if (waiting_.events < kEventsInRun) {
    ++waiting_.events;
    waiting_.lines += event_json(event) + "\n";
  } else {
    ++waiting_.held_back;
    ++held_back_[event.type()];
  }
}

}  // namespace sc
