#include "scbcast/server/subscribers.hpp"

#include <ranges>

#include "libcomm/proto/status_json.hpp"

namespace sc {

void Audience::join(PeerId id, Framing framing, std::optional<std::uint64_t> after) {
  subscribers_[id] = {.framing = framing, .place = after, .owed = outlet_.request_snapshot()};
  on_drained(id);
}

void Audience::on_drained(PeerId id) { serve(subscribers_.lower_bound(id), subscribers_.upper_bound(id)); }

void Audience::on_news(const News& news) {
  if (std::holds_alternative<EventsMissed>(news)) {
    // Their places may look good, and yet belong to a history that the watcher has lost.
    for (auto& [id, subscriber] : subscribers_) subscriber.missed_events = subscriber.place.has_value();
  }
  if (std::holds_alternative<WatcherInterrupted>(news) || std::holds_alternative<WatcherAway>(news)) {
    owe_everyone_a_snapshot();
  }
}

void Audience::serve_all() { serve(subscribers_.begin(), subscribers_.end()); }

void Audience::owe_everyone_a_snapshot() {
  const SnapshotTicket ticket = outlet_.request_snapshot();
  for (auto& [id, subscriber] : subscribers_) subscriber.owed = ticket;
}

// In rounds, until each has had everything or its socket is full.
void Audience::serve(Subscribers::iterator first, Subscribers::iterator last) {
  for (;;) {
    std::vector<Delivery> round;
    for (auto& [id, subscriber] : std::ranges::subrange(first, last)) {
      if (outlet_.is_busy(id)) continue;
      if (Batch batch = next_batch(subscriber); !batch.empty()) round.push_back({id, std::move(batch)});
    }
    if (round.empty()) return;
    outlet_.deliver(round);
  }
}

bool Audience::is_snapshot_due(const Subscriber& subscriber) const {
  return subscriber.owed && picture_.answers(*subscriber.owed);
}

bool Audience::has_lost_its_place(const Subscriber& subscriber) const {
  if (subscriber.missed_events) return true;
  if (!subscriber.place || !picture_.is_whole() || picture_.history().continues(*subscriber.place))
    return false;
  // One that resumes from an event yet unknown here may have had it from a quicker scbcast. A snapshot tells.
  return *subscriber.place < picture_.history().last() || is_snapshot_due(subscriber);
}

Batch Audience::next_batch(Subscriber& subscriber) {
  const Framing framing = subscriber.framing;
  if (has_lost_its_place(subscriber)) {
    const SharedMessage gap(gap_json(subscriber.place.value_or(0)));
    subscriber = {.framing = framing, .owed = outlet_.request_snapshot()};
    return {gap.framed(framing)};
  }
  const bool snapshot_due = is_snapshot_due(subscriber);
  if (subscriber.place && picture_.is_whole()) {
    // A snapshot comes after the events that it reflects, and before the others.
    const std::uint64_t end = snapshot_due ? picture_.status().last_event() : picture_.history().last();
    Batch events;
    for (std::uint64_t& place = *subscriber.place; place < end && events.size() < kEventsInBatch;) {
      events.push_back(picture_.history().at(++place).framed(framing));
    }
    if (!events.empty()) return events;
  }
  if (snapshot_due) return {take_snapshot(subscriber)};
  if (!picture_.is_stale() || subscriber.knows_stale) return {};
  if (!subscriber.place) return {take_snapshot(subscriber)};
  static const SharedMessage kStale(R"({"type":"stale","stale":true})");
  subscriber.knows_stale = true;
  return {kStale.framed(framing)};
}

SharedBytes Audience::take_snapshot(Subscriber& subscriber) {
  subscriber.knows_stale = picture_.is_stale();
  if (!picture_.is_stale()) subscriber.owed.reset();
  const std::uint64_t place = picture_.status().last_event();
  if (!picture_.is_stale() || (picture_.is_whole() && picture_.history().continues(place))) {
    subscriber.place = place;
  }
  return picture_.snapshot().framed(subscriber.framing);
}

}  // namespace sc
