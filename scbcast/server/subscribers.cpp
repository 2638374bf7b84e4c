#include "scbcast/server/subscribers.hpp"

#include <ranges>

#include "libcomm/proto/status_json.hpp"

namespace sc {

void Subscribers::join(PeerId id, Framing framing, std::optional<std::uint64_t> after) {
  by_id_[id] = {.framing = framing, .cursor = after, .owed = sink_.request_snapshot()};
  on_drained(id);
}

void Subscribers::on_drained(PeerId id) { serve(by_id_.lower_bound(id), by_id_.upper_bound(id)); }

void Subscribers::on_update(const Update& update) {
  if (std::holds_alternative<EventsMissed>(update)) {
    // Their cursors may look valid, and yet belong to a history that the watcher has lost.
    for (auto& [id, subscriber] : by_id_) subscriber.missed_events = subscriber.cursor.has_value();
  }
  if (std::holds_alternative<WatcherInterrupted>(update) || std::holds_alternative<WatcherAway>(update)) {
    const SnapshotTicket ticket = sink_.request_snapshot();
    for (auto& [id, subscriber] : by_id_) subscriber.owed = ticket;
  }
}

void Subscribers::serve_all() { serve(by_id_.begin(), by_id_.end()); }

// Sends batches to these subscribers, until each has had everything or its socket is full.
void Subscribers::serve(ById::iterator first, ById::iterator last) {
  for (;;) {
    std::vector<Delivery> round;
    for (auto& [id, subscriber] : std::ranges::subrange(first, last)) {
      if (sink_.is_busy(id)) continue;
      if (Batch batch = next_batch(subscriber); !batch.empty()) round.push_back({id, std::move(batch)});
    }
    if (round.empty()) return;
    sink_.deliver(round);
  }
}

bool Subscribers::is_snapshot_due(const Subscriber& subscriber) const {
  return subscriber.owed && view_.answers(*subscriber.owed);
}

bool Subscribers::has_gap(const Subscriber& subscriber) const {
  if (subscriber.missed_events) return true;
  if (!subscriber.cursor || !view_.is_whole() || view_.history().continues(*subscriber.cursor)) return false;
  // A subscriber that resumes from an event that is still unknown here may have had it from a quicker scbcast.
  // Only a fresh snapshot can tell.
  return *subscriber.cursor < view_.history().last() || is_snapshot_due(subscriber);
}

Batch Subscribers::next_batch(Subscriber& subscriber) {
  const Framing framing = subscriber.framing;
  if (has_gap(subscriber)) {
    const SharedMessage gap(gap_json(subscriber.cursor.value_or(0)));
    subscriber = {.framing = framing, .owed = sink_.request_snapshot()};
    return {gap.framed(framing)};
  }
  const bool snapshot_due = is_snapshot_due(subscriber);
  if (subscriber.cursor && view_.is_whole()) {
    // A snapshot comes after the events that it reflects, and before the others.
    const std::uint64_t end = snapshot_due ? view_.status().last_event() : view_.history().last();
    Batch events;
    for (std::uint64_t& cursor = *subscriber.cursor; cursor < end && events.size() < kEventsInBatch;) {
      events.push_back(view_.history().at(++cursor).framed(framing));
    }
    if (!events.empty()) return events;
  }
  if (snapshot_due) return {take_snapshot(subscriber)};
  if (!view_.is_stale() || subscriber.knows_stale) return {};
  if (!subscriber.cursor) return {take_snapshot(subscriber)};
  static const SharedMessage kStale(R"({"type":"stale","stale":true})");
  subscriber.knows_stale = true;
  return {kStale.framed(framing)};
}

SharedBytes Subscribers::take_snapshot(Subscriber& subscriber) {
  subscriber.knows_stale = view_.is_stale();
  if (!view_.is_stale()) subscriber.owed.reset();
  const std::uint64_t cursor = view_.status().last_event();
  if (!view_.is_stale() || (view_.is_whole() && view_.history().continues(cursor))) {
    subscriber.cursor = cursor;
  }
  return view_.snapshot().framed(subscriber.framing);
}

}  // namespace sc
