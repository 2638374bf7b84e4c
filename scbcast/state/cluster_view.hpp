// What scbcast knows of the cluster: the last snapshot, the latest events, and whether they can be trusted.
// Every client is served from here, and never by the watcher.
#pragma once

#include "scbcast/state/event_history.hpp"
#include "scbcast/state/update.hpp"

namespace sc {

class Picture {
 public:
  void on_news(News news);

  const pb::Status& status() const { return snapshot_.status; }
  // Written out when first asked for, since most snapshots are never read.
  const SharedMessage& snapshot();
  const EventHistory& history() const { return history_; }

  // The watcher is away.
  bool is_stale() const { return stale_; }
  // The snapshot and the history belong together. Not so at the start, or just after events were missed.
  bool is_whole() const { return whole_; }
  // Nothing is known to have happened since the snapshot.
  bool is_current() const { return whole_ && !interrupted_ && status().last_event() == history_.last(); }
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
