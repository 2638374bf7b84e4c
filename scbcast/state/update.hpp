// Declares the updates that scbcast derives from the watcher's replies. They must be served in order.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "libcomm/proto/status.pb.h"

namespace sc {

// A ticket numbers a request for a snapshot. A snapshot answers its own request and all earlier ones.
using SnapshotTicket = std::uint64_t;

// A snapshot comes after every event that it reflects, and before every other event.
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

using Update =
    std::variant<pb::Event, Snapshot, EventsMissed, WatcherInterrupted, WatcherAway, ClusterShutDown>;
using Updates = std::vector<Update>;

// Tells the events that have just happened from the older ones that come ahead of a first snapshot.
class NewEvents {
 public:
  // Returns the event if `update` is a new one, and null otherwise. The caller must pass it every update.
  const pb::Event* pick(const Update& update) {
    if (const auto* snapshot = std::get_if<Snapshot>(&update)) known_ = snapshot->status.last_event();
    const auto* event = std::get_if<pb::Event>(&update);
    if (event == nullptr || !known_ || event->seq() <= *known_) return nullptr;
    known_ = event->seq();
    return event;
  }

 private:
  std::optional<std::uint64_t> known_;
};

}  // namespace sc
