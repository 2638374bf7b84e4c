// A model of the store that several watchers share. It carries out each request at one instant, as etcd's log
// does. Between it and a watcher, requests and answers can be slow or lost, and a request can land long after
// its sender has given up on it or has died.
#pragma once

#include "tests/sim/model/network.hpp"
#include "tests/sim/model/observer.hpp"

namespace sc::sim {

class Etcd {
 public:
  Etcd(World& world, Observer& observer);

  // Returns what a watcher that uses this store says of it.
  static pb::Holding holding();
  const pb::LeaderRecord& record() const { return record_; }
  const pb::Batch& contents() const { return contents_; }

  // Sends a request over the cable, and again whenever it or its answer is lost, for as long as `wanted` lives.
  // `request` runs at the store, and returns the answer, which runs at the caller's host.
  void ask(Cable& cable, std::weak_ptr<int> wanted, std::function<Callback()> request);

  // These two are for requests to call.
  pb::LeaderRecord swap(const pb::LeaderRecord& expected, const pb::LeaderRecord& desired);
  // Returns false if the commit is refused.
  bool commit(std::uint64_t term, const pb::Batch& batch);

  // While etcd elects a leader of its own, or all its disks stall, requests wait. Each stall needs a resume().
  void stall() { ++stalls_; }
  void resume();

  Duration usual_delay = 3ms;  // A request takes up to this long to be written.
  Duration extra_delay{};
  unsigned loss_percent = 0;  // Of requests, and of answers.
  Duration resend_pause = 100ms;
  Callback on_takeover;  // Is called when a swap has begun a new term.

 private:
  struct Call {
    Cable& cable;
    std::weak_ptr<int> wanted;
    std::function<Callback()> request;
  };

  void send(const Call& call);
  void carry_out(const Call& call);
  // Runs `arrive` when a message has crossed the cable, or sends the request again if the message is lost.
  void cross(const Call& call, Direction direction, Callback arrive);

  World& world_;
  Observer& observer_;
  pb::LeaderRecord record_;
  pb::Batch contents_;
  int stalls_ = 0;
  std::vector<Call> stalled_;
};

}  // namespace sc::sim
