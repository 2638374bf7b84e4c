// Puts the watcher's snapshots and events in order. The two are requested separately, so a snapshot can arrive
// ahead of events that it already reflects, and is then held back until they have come.
#pragma once

#include <optional>

#include "libcomm/proto/client.pb.h"
#include "scbcast/state/update.hpp"

namespace sc {

class Sequencer {
 public:
  // Makes a sequencer that puts up to `history` older events ahead of the first snapshot.
  explicit Sequencer(std::uint64_t history = 0) : history_(history) {}

  Updates on_snapshot(Snapshot snapshot);
  // Takes the reply to a request for the events after `asked_after`, and returns the updates that are now due.
  Updates on_events(std::uint64_t asked_after, const pb::Reply& reply);

  // Returns the event after which to ask for more, or nothing until a snapshot has given a starting point.
  std::optional<std::uint64_t> cursor() const { return cursor_; }

 private:
  void release_snapshot(std::uint64_t up_to, Updates& updates);

  std::uint64_t history_;
  std::uint64_t history_end_ = 0;  // Up to here, it is no gap if the watcher has forgotten events.
  std::optional<std::uint64_t> cursor_;
  std::optional<Snapshot> early_;
};

}  // namespace sc
