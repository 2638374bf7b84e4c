// Decides which messages each subscriber gets. Knows no socket: it writes through an Outlet.
//
// Nothing is queued for a subscriber. It has a place in the shared history, and is handed the next few messages
// whenever it has taken the last. So one that never reads costs a few words, and delays nobody.
#pragma once

#include <map>

#include "libbase/ids.hpp"
#include "scbcast/state/cluster_view.hpp"

namespace sc {

struct Delivery {
  PeerId to{};
  Batch batch;
};

class Audience {
 public:
  // None of these may call back into the Audience.
  class Outlet {
   public:
    virtual ~Outlet() = default;
    // Each goes to a different subscriber.
    virtual void deliver(const std::vector<Delivery>& deliveries) = 0;
    // Some of what it was sent is still waiting.
    virtual bool is_busy(PeerId subscriber) const = 0;
    // Asks for a snapshot that is taken after this moment.
    virtual SnapshotTicket request_snapshot() = 0;
  };

  static constexpr std::size_t kEventsInBatch = 32;

  Audience(Picture& picture, Outlet& outlet) : picture_(picture), outlet_(outlet) {}

  // It starts with a snapshot; or else with the events that follow `after`, and then a snapshot.
  void join(PeerId id, Framing framing, std::optional<std::uint64_t> after = {});
  void leave(PeerId id) { subscribers_.erase(id); }
  std::size_t size() const { return subscribers_.size(); }

  // All that was sent to it has been written.
  void on_drained(PeerId id);
  // Only takes note, so that news which came together are sent together, by serve_all().
  void on_news(const News& news);
  void serve_all();

 private:
  struct Subscriber {
    Framing framing = Framing::kLine;
    std::optional<std::uint64_t> place;  // the last event that it knows of; none until it has had a snapshot
    std::optional<SnapshotTicket> owed;  // a snapshot at least this new
    bool missed_events = false;
    bool knows_stale = false;
  };

  using Subscribers = std::map<PeerId, Subscriber>;

  void owe_everyone_a_snapshot();
  void serve(Subscribers::iterator first, Subscribers::iterator last);
  bool is_snapshot_due(const Subscriber& subscriber) const;
  bool has_lost_its_place(const Subscriber& subscriber) const;
  Batch next_batch(Subscriber& subscriber);
  SharedBytes take_snapshot(Subscriber& subscriber);

  Picture& picture_;
  Outlet& outlet_;
  Subscribers subscribers_;
};

}  // namespace sc
