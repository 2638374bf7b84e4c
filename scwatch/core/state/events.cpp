#include "scwatch/core/state/events.hpp"

#include <algorithm>
#include <ranges>

namespace sc {
namespace {

constexpr std::size_t kKeptEvents = 10'000;
constexpr int kMaxEventsInReply = 500;

}  // namespace

Events::Events(const Agenda& agenda, Effects& effects, Journal& journal, const pb::Batch& stored)
    : agenda_(agenda),
      effects_(effects),
      journal_(journal),
      events_(stored.events().begin(), stored.events().end()) {}

pb::Event& Events::add(std::string type, Level level, const std::string& node, const std::string& message) {
  effects_.add(LogLine{level, node, message});
  journal_.edit().set_last_event(last() + 1);
  while (!events_.empty() && events_.front().seq() + kKeptEvents <= last()) events_.pop_front();
  pb::Event& event = events_.emplace_back();
  event.set_seq(last());
  event.set_unix_ms(to_unix_ms(agenda_.now().wall));
  event.set_type(std::move(type));
  if (level != Level::kInfo) event.set_severity(level == Level::kError ? pb::Event::ERROR : pb::Event::WARNING);
  event.set_node(node);
  event.set_message(printable(message));
  return event;
}

void Events::add_for_job(JobId job, std::string type, Level level, const std::string& message) {
  add(std::move(type), level, {}, fmt::format("job {} {}", job, message)).set_job(raw(job));
}

void Events::drop_old_attempts(JobId job, int kept) {
  auto oldest_kept = events_.end();
  for (int restarts = 0; restarts < kept;) {
    if (oldest_kept == events_.begin()) return;
    --oldest_kept;
    if (oldest_kept->job() == raw(job) && oldest_kept->type() == "job.restarted") ++restarts;
  }
  const auto is_dropped = [&](const pb::Event& event) {
    return event.job() == raw(job) && event.type() != "job.started";
  };
  for (const pb::Event& event : std::ranges::subrange(events_.begin(), oldest_kept)) {
    if (is_dropped(event)) dropped_.push_back(event.seq());
  }
  events_.erase(std::remove_if(events_.begin(), oldest_kept, is_dropped), oldest_kept);
}

void Events::copy_to(pb::Reply& reply, std::uint64_t after, std::uint64_t job) const {
  reply.set_last_event(last());
  reply.set_gap(after > last() || (!events_.empty() && after + 1 < events_.front().seq()));
  auto event = std::ranges::upper_bound(events_, after, {}, &pb::Event::seq);
  for (; event != events_.end() && reply.events_size() < kMaxEventsInReply; ++event) {
    if (job == 0 || event->job() == job || whole_job(JobId{event->job()}) == JobId{job})
      *reply.add_events() = *event;
  }
}

void Events::save_to(pb::Batch& batch) {
  const auto first_new =
      std::ranges::upper_bound(events_, journal_.committed().last_event(), {}, &pb::Event::seq);
  batch.mutable_events()->Add(first_new, events_.end());
  batch.set_first_kept_event(events_.empty() ? 0 : events_.front().seq());
  batch.mutable_dropped_events()->Add(dropped_.begin(), dropped_.end());
  dropped_.clear();
}

}  // namespace sc
