// Puts the watcher's snapshots at their places among its events. The two are asked for separately, so a
// snapshot can arrive ahead of events that it already reflects.
#pragma once

#include <optional>

#include "libcomm/proto/client.pb.h"
#include "scbcast/state/update.hpp"

namespace sc {

class Sequencer {
 public:
  // A first snapshot is preceded by up to `history` older events.
  explicit Sequencer(std::uint64_t history = 0) : history_(history) {}

  NewsList on_snapshot(Snapshot snapshot);
  // `reply` answers a request for the events after `asked_after`.
  NewsList on_events(std::uint64_t asked_after, const pb::Reply& reply);

  // The event to ask after. None until a snapshot gives a place to start from.
  std::optional<std::uint64_t> cursor() const { return cursor_; }

 private:
  void release_snapshot(std::uint64_t up_to, NewsList& news);

  std::uint64_t history_;
  std::uint64_t history_end_ = 0;  // events up to this one are wanted only if the watcher still has them
  std::optional<std::uint64_t> cursor_;
  std::optional<Snapshot> early_;
};

}  // namespace sc
