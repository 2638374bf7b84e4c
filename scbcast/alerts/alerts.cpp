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
// A watcher that is joining the store has trouble too, so an alert waits for this many timeouts.
constexpr int kTimeoutsOfTrouble = 10;

Words events_that_mean_trouble() {
  return {"node.lost",       "node.quarantined",    "node.unhealthy", "link.down",
          "link.unstable",   "subnet_manager.lost", "job.restarted",  "job.hung",
          "job.partitioned", "job.cleanup_failed",  "job.failed",     "cluster.restarted",
          "watcher.lost",    "watcher.unhealthy",   "watcher.up"};
}

pb::Event own_event(const std::string& type, const std::string& message, WallTime wall) {
  pb::Event event;
  event.set_type(type);
  event.set_severity(type == "watcher.up" ? pb::Event::INFO : pb::Event::ERROR);
  event.set_message(message);
  event.set_unix_ms(to_unix_ms(wall));
  return event;
}

std::size_t total_of(const std::map<std::string, std::size_t>& counts) {
  std::size_t total = 0;
  for (const auto& [type, count] : counts) total += count;
  return total;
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

Alerts::Alerts(const BcastConfig& config, Duration watcher_patience, std::uint64_t id, std::string host)
    : chosen_(config.notify_events.value_or(events_that_mean_trouble())),
      interval_(config.notify_interval),
      watcher_patience_(watcher_patience),
      host_(std::move(host)) {
  offer_.set_asker(id);
  offer_.set_command(std::hash<std::string>()(shell_join(config.notify_command) + "\n" + shell_join(chosen_)));
  offer_.set_lease(kDutyLease.count());
}

void Alerts::on_duty(const pb::AlertDuty& duty, TimePoint now) {
  offer_.mutable_known()->set_holder(duty.holder());
  on_duty_until_ = duty.holder() == offer_.asker() ? now + kDutyLease : TimePoint();
  note_delivered(duty.delivered());
}

void Alerts::note_delivered(std::uint64_t seq) {
  if (seq <= offer_.known().delivered()) return;
  offer_.mutable_known()->set_delivered(seq);
  std::erase_if(waiting_, [seq](const pb::Event& event) { return event.seq() != 0 && event.seq() <= seq; });
  if (last_held_back_ <= seq && !has_own_news_) held_back_.clear();
}

void Alerts::on_update(const Update& update, TimePoint now, WallTime wall) {
  if (const pb::Event* event = new_events_.pick(update)) on_event(*event);
  if (const auto* snapshot = std::get_if<Snapshot>(&update)) {
    on_snapshot(snapshot->status, wall);
    check_watchers(snapshot->status.watchers(), now, wall);
  }
  if (std::holds_alternative<EventsMissed>(update)) {
    // The store may be a new one, which numbers its events from 1 again.
    offer_.mutable_known()->clear_delivered();
    last_event_ = run_delivers_ = 0;
  }
  if (std::holds_alternative<WatcherAway>(update) && !watcher_lost_) {
    watcher_lost_at_ = std::min(watcher_lost_at_, now + watcher_patience_);
  }
}

void Alerts::on_timer(TimePoint now, WallTime wall) {
  if (now < watcher_lost_at_) return;
  watcher_lost_at_ = kNever;
  watcher_lost_ = true;
  raise_own("watcher.lost",
            fmt::format("scbcast on {} gets no status from any watcher; `score status` there says why", host_),
            wall);
}

std::optional<AlertBatch> Alerts::take_batch(TimePoint now, WallTime wall) {
  if (running_ || waiting(now) == 0 || now < next_run_) return {};
  running_ = true;
  next_run_ = now + interval_;
  if (now < on_duty_until_) run_delivers_ = ended_jobs_.empty() ? last_event_ : ended_jobs_.front().seq() - 1;
  AlertBatch batch{.events = waiting_.size(), .held_back = total_of(held_back_)};
  for (const pb::Event& event : waiting_) batch.lines += event_json(event) + "\n";
  if (batch.held_back > 0) batch.lines += held_back_json(held_back_, batch.held_back, wall) + "\n";
  waiting_.clear();
  held_back_.clear();
  has_own_news_ = false;
  return batch;
}

void Alerts::on_run_ended() {
  running_ = false;
  note_delivered(run_delivers_);
}

TimePoint Alerts::next_deadline(TimePoint now) const {
  return std::min(watcher_lost_at_, running_ || waiting(now) == 0 ? kNever : next_run_);
}

void Alerts::hurry(TimePoint now) {
  next_run_ = {};
  // The watcher is gone, and will not renew the duty.
  if (now < on_duty_until_) on_duty_until_ = kNever;
}

// An scbcast that has lost the watchers cannot tell whether the holder lives, so it sends all that it has.
std::size_t Alerts::waiting(TimePoint now) const {
  return now < on_duty_until_ || has_own_news_ ? waiting_.size() + total_of(held_back_) : 0;
}

bool Alerts::is_chosen(std::string_view type) const {
  return std::ranges::any_of(chosen_, [&](const std::string& one) { return event_type_matches(one, type); });
}

void Alerts::on_event(const pb::Event& event) {
  last_event_ = event.seq();
  if (is_chosen(event.type())) return raise(event);
  if (event.type() != "job.ended" || !is_chosen("job.failed")) return;
  if (ended_jobs_.size() == kMaxEndedJobs) return raise(event);
  ended_jobs_.push_back(event);
}

void Alerts::on_snapshot(const pb::Status& status, WallTime wall) {
  watcher_lost_at_ = kNever;
  if (watcher_lost_) raise_own("watcher.up", fmt::format("a watcher answers scbcast on {} again", host_), wall);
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

// A watcher whose disk is full, for example, is not lost and so causes no event, but it cannot take over.
void Alerts::check_watchers(const pb::Watchers& watchers, TimePoint now, WallTime wall) {
  const auto before = std::exchange(unhealthy_at_, {});
  for (const pb::WatcherView& watcher : watchers.all()) {
    if (watcher.trouble().empty()) continue;
    const auto known = before.find(watcher.name());
    const TimePoint due = known != before.end() ? known->second : now + kTimeoutsOfTrouble * watcher_patience_;
    unhealthy_at_[watcher.name()] = now < due ? due : kNever;
    if (now < due || now >= on_duty_until_ || !is_chosen("watcher.unhealthy")) continue;
    std::string message = fmt::format("the watcher on {} is in trouble: {}", watcher.name(), watcher.trouble());
    if (!watchers.warning().empty()) message += "; " + watchers.warning();
    pb::Event event = own_event("watcher.unhealthy", message, wall);
    event.set_node(watcher.name());
    raise(event);
  }
}

void Alerts::raise_own(const std::string& type, const std::string& message, WallTime wall) {
  if (is_chosen(type)) raise(own_event(type, message, wall));
}

// Queues an event. Of a flood, the first events are kept, as they are the likeliest to be its cause.
void Alerts::raise(const pb::Event& event) {
  const bool is_own = event.seq() == 0;
  if (!is_own && event.seq() <= offer_.known().delivered()) return;
  has_own_news_ = has_own_news_ || is_own;
  if (waiting_.size() < kEventsInRun) return waiting_.push_back(event);
  ++held_back_[event.type()];
  last_held_back_ = std::max(last_held_back_, event.seq());
}

}  // namespace sc
