#include "scbcast/feed/sequencer.hpp"

namespace sc {

Updates Sequencer::on_snapshot(Snapshot snapshot) {
  Updates updates;
  const std::uint64_t last_event = snapshot.status.last_event();
  // Event numbers go backwards only if the watcher's store was lost or restored.
  if (cursor_ && last_event < *cursor_) {
    updates.emplace_back(EventsMissed{});
    cursor_.reset();
  }
  if (!cursor_) history_end_ = last_event;
  const std::uint64_t cursor = cursor_.value_or(last_event - std::min(last_event, history_));
  cursor_ = cursor;
  early_ = std::move(snapshot);
  release_snapshot(cursor, updates);
  return updates;
}

Updates Sequencer::on_events(std::uint64_t asked_after, const pb::Reply& reply) {
  if (cursor_ != asked_after) return {};
  const bool lacks_only_history = !reply.events().empty() && reply.events(0).seq() <= history_end_ + 1;
  if (reply.gap() && !lacks_only_history) {
    *this = Sequencer(history_);
    return {EventsMissed{}};
  }
  Updates updates;
  std::uint64_t cursor = reply.events().empty() ? std::max(asked_after, history_end_) : asked_after;
  for (const auto& event : reply.events()) {
    if (event.seq() <= cursor) continue;
    release_snapshot(event.seq() - 1, updates);
    updates.emplace_back(event);
    cursor = event.seq();
  }
  cursor_ = cursor;
  release_snapshot(cursor, updates);
  return updates;
}

void Sequencer::release_snapshot(std::uint64_t up_to, Updates& updates) {
  if (!early_ || early_->status.last_event() > up_to) return;
  updates.emplace_back(std::move(*early_));
  early_.reset();
}

}  // namespace sc
