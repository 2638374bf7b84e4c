// Makes updates from the watcher, for the tests of scbcast's parts.
#pragma once

#include "scbcast/state/update.hpp"

namespace sc {

inline pb::Event event_at(std::uint64_t seq, const std::string& type = "node.lost") {
  pb::Event event;
  event.set_seq(seq);
  event.set_type(type);
  return event;
}

inline Snapshot snapshot_at(std::uint64_t seq, SnapshotTicket ticket = 0) {
  Snapshot snapshot{.ticket = ticket};
  snapshot.status.set_last_event(seq);
  return snapshot;
}

}  // namespace sc
