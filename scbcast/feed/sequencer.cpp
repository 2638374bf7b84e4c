#include "scbcast/feed/sequencer.hpp"

namespace sc {

NewsList Sequencer::on_snapshot(Snapshot snapshot) {
  NewsList news;
  const std::uint64_t place = snapshot.status.last_event();
  // The numbers go back only if the watcher's store was lost or restored.
  if (cursor_ && place < *cursor_) {
    news.emplace_back(EventsMissed{});
    cursor_.reset();
  }
  if (!cursor_) history_end_ = place;
  const std::uint64_t cursor = cursor_.value_or(place - std::min(place, history_));
  cursor_ = cursor;
  early_ = std::move(snapshot);
  release_snapshot(cursor, news);
  return news;
}

NewsList Sequencer::on_events(std::uint64_t asked_after, const pb::Reply& reply) {
  if (cursor_ != asked_after) return {};
  const bool lacks_only_history = !reply.events().empty() && reply.events(0).seq() <= history_end_ + 1;
  if (reply.gap() && !lacks_only_history) {
    *this = Sequencer(history_);
    return {EventsMissed{}};
  }
  NewsList news;
  std::uint64_t cursor = reply.events().empty() ? std::max(asked_after, history_end_) : asked_after;
  for (const auto& event : reply.events()) {
    if (event.seq() <= cursor) continue;
    release_snapshot(event.seq() - 1, news);
    news.emplace_back(event);
    cursor = event.seq();
  }
  cursor_ = cursor;
  release_snapshot(cursor, news);
  return news;
}

void Sequencer::release_snapshot(std::uint64_t up_to, NewsList& news) {
  if (!early_ || early_->status.last_event() > up_to) return;
  news.emplace_back(std::move(*early_));
  early_.reset();
}

}  // namespace sc
