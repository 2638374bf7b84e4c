// Holds what scbcast knows of the cluster: the last snapshot, the latest events, and whether they can be
// trusted. Every client is served from here, and never by the watcher.
#pragma once

#include "scbcast/state/event_history.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

class ClusterView {
 public:
  void on_update(Update update);

  const pb::Status& status() const { return snapshot_.status; }
  // Returns the snapshot as JSON. It is serialized on first use, since most snapshots are never read.
  const SharedMessage& snapshot();
  const EventHistory& history() const { return history_; }

  // Returns whether the watcher is away.
  bool is_stale() const { return stale_; }
  // Returns whether the snapshot and the history belong together. They do not at the start, or just after
  // events were missed.
  bool is_whole() const { return whole_; }
  // Returns whether nothing is known to have happened since the snapshot.
  bool is_current() const { return whole_ && !interrupted_ && status().last_event() == history_.last(); }
  // Returns whether the snapshot is new enough for the request that got this ticket.
  bool answers(SnapshotTicket ticket) const { return whole_ && !stale_ && snapshot_.ticket >= ticket; }

 private:
  void take(Snapshot snapshot);

  Snapshot snapshot_;
  std::optional<SharedMessage> written_;
  EventHistory history_;
  bool whole_ = false;
  bool interrupted_ = false;
  bool stale_ = false;
};

}  // namespace sc
