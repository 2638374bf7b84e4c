// What the watcher's side of scbcast tells the subscribers' side, in the order in which it must be served.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "libcomm/proto/status.pb.h"

namespace sc {

// Numbers the requests for a snapshot. A snapshot that was asked for later answers the earlier ones too.
using SnapshotTicket = std::uint64_t;

// Comes after every event that it reflects, and before every other.
struct Snapshot {
  pb::Status status;
  SnapshotTicket ticket = 0;
};
// Events were missed. What the watcher still has of its history follows, and then a snapshot.
struct EventsMissed {};
// The connection to the watcher broke. A snapshot follows when it is back.
struct WatcherInterrupted {};
// The watcher has left a request for a snapshot unanswered for too long.
struct WatcherAway {};
struct ClusterShutDown {};

using News = std::variant<pb::Event, Snapshot, EventsMissed, WatcherInterrupted, WatcherAway, ClusterShutDown>;
using NewsList = std::vector<News>;

// Tells the events that have just happened from the older ones, which come ahead of a first snapshot.
class NewEvents {
 public:
  // Null if `news` is anything else. It must see all news.
  const pb::Event* pick(const News& news) {
    if (const auto* snapshot = std::get_if<Snapshot>(&news)) known_ = snapshot->status.last_event();
    const auto* event = std::get_if<pb::Event>(&news);
    if (event == nullptr || !known_ || event->seq() <= *known_) return nullptr;
    known_ = event->seq();
    return event;
  }

 private:
  std::optional<std::uint64_t> known_;
};

}  // namespace sc
