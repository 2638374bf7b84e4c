// Decides when a silent node is lost, and why. Knows no socket or clock: the caller supplies the time.
#pragma once

#include <cstdint>
#include <optional>

#include "libbase/time/time.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

// What a probe of a silent node showed.
enum class ProbeResult : std::uint8_t {
  kAcknowledged,  // its kernel took our bytes
  kPulseRead,     // its NIC answered a read of the counter that the daemon's loop advances
  kPulseMoved,    // a second read found that counter higher
};

class NodeHealth {
 public:
  enum class State : std::uint8_t {
    kAbsent,
    kExpected,  // up when the watcher last ran, and not yet heard from
    kUp,
    kLost,
  };
  enum class Verdict : std::uint8_t { kNone, kProbe, kLost };

  explicit NodeHealth(Duration timeout) : timeout_(timeout) {}

  void expect(TimePoint from) { become(State::kExpected, from); }
  void assume_lost(TimePoint now) { become(State::kLost, now); }
  void on_left() { become(State::kAbsent, {}); }
  // Only this keeps a node alive: one that cannot hear us cannot renew its leases.
  void on_round_trip(TimePoint now) { become(State::kUp, now); }

  // Evidence about a silence.
  void on_heartbeat(TimePoint now) {
    heard_ = now;
    // The daemon has only redialled, or a new one has taken its place.
    closed_ = false;
  }
  void on_connection_closed_by_host() { closed_ = true; }
  void on_probe_result(ProbeResult result) {
    if (probed_) probe_ = std::max(probe_.value_or(result), result);
  }

  // The watcher was not listening for `stall`, which is no fault of the node.
  void give_back(Duration stall, TimePoint now) {
    if (is_watched() && since_ < now) since_ = std::min(since_ + stall, now);
  }

  Verdict on_timer(TimePoint now) {
    if (now < next_deadline()) return Verdict::kNone;
    if (!std::exchange(probed_, true)) {
      // A late probe still gets its time to be acknowledged.
      since_ = std::max(since_, now - timeout_ / 2);
      return Verdict::kProbe;
    }
    deaf_ = heard_ > now - timeout_ / 2;
    state_ = State::kLost;
    since_ = now;
    return Verdict::kLost;
  }

  TimePoint next_deadline() const {
    return is_watched() ? since_ + (probed_ ? timeout_ : timeout_ / 2) : kNever;
  }

  // What the evidence says of the present silence.
  pb::LossCause cause() const {
    if (deaf_) return pb::UNREACHABLE;
    if (closed_) return pb::DAEMON_EXITED;
    return probe_ && probe_ != ProbeResult::kPulseMoved ? pb::DAEMON_HUNG : pb::UNREACHABLE;
  }
  // Its heartbeats arrive, but our answers do not.
  bool is_deaf() const { return deaf_; }

  std::optional<ProbeResult> probe_result() const { return probe_; }

  State state() const { return state_; }
  bool is_lost() const { return state_ == State::kLost; }
  bool is_watched() const { return state_ == State::kUp || state_ == State::kExpected; }
  // Not lost yet, but no place to start a job.
  bool is_suspect() const { return is_watched() && (probed_ || closed_); }
  TimePoint lost_at() const { return since_; }

 private:
  void become(State state, TimePoint since) {
    *this = NodeHealth(timeout_);
    state_ = state;
    since_ = since;
  }

  Duration timeout_;
  State state_ = State::kAbsent;
  TimePoint since_;  // the last round trip, or the loss
  TimePoint heard_ = TimePoint::min();
  bool probed_ = false;
  std::optional<ProbeResult> probe_;  // the most telling
  bool closed_ = false;
  bool deaf_ = false;
};

}  // namespace sc
