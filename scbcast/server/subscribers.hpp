// Decides which messages each subscriber gets. It does no I/O, and writes through a Sink.
//
// Nothing is queued for a subscriber. It has a cursor into the shared history, and is handed the next few
// messages whenever it has taken the last. So one that never reads costs only a few bytes, and delays nobody.
#pragma once

#include <map>

#include "libbase/ids.hpp"
#include "scbcast/state/cluster_view.hpp"

namespace sc {

struct Delivery {
  PeerId to{};
  Batch batch;
};

class Subscribers {
 public:
  // No method of a Sink may call back into Subscribers.
  class Sink {
   public:
    virtual ~Sink() = default;
    // Sends the batches, each of which goes to a different subscriber.
    virtual void deliver(const std::vector<Delivery>& deliveries) = 0;
    // Returns whether some of what the subscriber was sent is still waiting to be written.
    virtual bool is_busy(PeerId subscriber) const = 0;
    // Asks for a snapshot that is taken after this moment.
    virtual SnapshotTicket request_snapshot() = 0;
  };

  static constexpr std::size_t kEventsInBatch = 32;

  Subscribers(ClusterView& view, Sink& sink) : view_(view), sink_(sink) {}

  // Adds a subscriber. It first gets the events that follow `after`, if that is given, and then a snapshot.
  void join(PeerId id, Framing framing, std::optional<std::uint64_t> after = {});
  void leave(PeerId id) { by_id_.erase(id); }
  std::size_t size() const { return by_id_.size(); }

  // Sends the subscriber more, now that all that it was sent has been written.
  void on_drained(PeerId id);
  // Notes an update and sends nothing, so that serve_all() can send together the updates that came together.
  void on_update(const Update& update);
  void serve_all();

 private:
  struct Subscriber {
    Framing framing = Framing::kLine;
    std::optional<std::uint64_t> cursor;  // The last event that it knows of; none before its first snapshot.
    std::optional<SnapshotTicket> owed;   // It is owed a snapshot at least this new.
    bool missed_events = false;
    bool knows_stale = false;
  };

  using ById = std::map<PeerId, Subscriber>;

  void serve(ById::iterator first, ById::iterator last);
  bool is_snapshot_due(const Subscriber& subscriber) const;
  bool has_gap(const Subscriber& subscriber) const;
  Batch next_batch(Subscriber& subscriber);
  SharedBytes take_snapshot(Subscriber& subscriber);

  ClusterView& view_;
  Sink& sink_;
  ById by_id_;
};

}  // namespace sc
