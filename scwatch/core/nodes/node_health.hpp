// The failure detector of one node: it decides when a silent node is lost, and why.
//
// After half the timeout without a round trip it asks for a probe, and after all of it the node is lost.
#pragma once

#include <cassert>
#include <cstdint>
#include <optional>

#include "libbase/time/time.hpp"
#include "libcomm/proto/status.pb.h"
#include "scwatch/core/nodes/node_states.hpp"

namespace sc {

// What a probe of a silent node showed. A later value tells more than an earlier one.
enum class ProbeResult : std::uint8_t {
  kAcknowledged,  // The node's kernel acknowledged our bytes.
  kPulseRead,     // The node's NIC answered a read of the counter that scored's loop advances.
  kPulseMoved,    // A second read found that counter higher.
};

class NodeHealth {
 public:
  enum class Verdict : std::uint8_t { kNone, kProbe, kLost };

  explicit NodeHealth(Duration timeout) : timeout_(timeout) {}

  // These restore the stored state. The timeout of an expected node counts from `from`.
  void expect(TimePoint from) { start_over(Liveness::kExpected, from); }
  void assume_lost(TimePoint now) { start_over(Liveness::kLost, now); }

  void on_left() { start_over(Liveness::kAbsent, {}); }
  // Keeps the node alive. A heartbeat alone does not, since a node that cannot hear us gets no grant.
  void on_round_trip(TimePoint now) { start_over(Liveness::kUp, now); }

  // These three collect evidence about the cause of a silence.
  void on_heartbeat(TimePoint now) {
    heard_ = now;
    // If a connection was closed, then scored has only redialled, or a new one has taken its place.
    closed_ = false;
  }
  void on_connection_closed_by_host() { closed_ = true; }
  void on_probe_result(ProbeResult result) {
    if (probed_) probe_ = std::max(probe_.value_or(result), result);
  }

  // Extends the node's deadline by a time for which the watcher was not listening.
  void give_back(Duration stall, TimePoint now) {
    if (is_watched() && since_ < now) since_ = std::min(since_ + stall, now);
  }

  Verdict on_timer(TimePoint now) {
    if (now < next_deadline()) return Verdict::kNone;
    if (!probed_) {
      probed_ = true;
      // A probe that goes out late still gets half the timeout to be acknowledged.
      since_ = std::max(since_, now - timeout_ / 2);
      return Verdict::kProbe;
    }
    deaf_ = heard_ > now - timeout_ / 2;
    enter(Liveness::kLost, now);
    return Verdict::kLost;
  }

  TimePoint next_deadline() const {
    return is_watched() ? since_ + (probed_ ? timeout_ : timeout_ / 2) : kNever;
  }

  // Returns the cause of the present silence, as far as the evidence shows it.
  pb::LossCause cause() const {
    if (deaf_) return pb::UNREACHABLE;
    if (closed_) return pb::DAEMON_EXITED;
    return probe_ && probe_ != ProbeResult::kPulseMoved ? pb::DAEMON_HUNG : pb::UNREACHABLE;
  }
  // Returns whether the node's heartbeats arrive although our answers do not reach it.
  bool is_deaf() const { return deaf_; }
  std::optional<ProbeResult> probe_result() const { return probe_; }

  Liveness state() const { return state_; }
  bool is_up() const { return state_ == Liveness::kUp; }
  bool is_lost() const { return state_ == Liveness::kLost; }
  bool is_absent() const { return state_ == Liveness::kAbsent; }
  // Returns whether silence would make the node lost.
  bool is_watched() const { return state_ == Liveness::kUp || state_ == Liveness::kExpected; }
  // Returns whether the node is not lost yet, but already too doubtful to start a job on.
  bool is_suspect() const { return is_watched() && (probed_ || closed_); }
  // Returns whether the node is up and not suspect.
  bool is_steady() const { return is_up() && !is_suspect(); }
  TimePoint lost_at() const { return since_; }

 private:
  void enter(Liveness state, TimePoint since) {
    assert(state == state_ || has_transition(kNodeTransitions, state_, state));
    state_ = state;
    since_ = since;
  }

  // Enters the state, and forgets the evidence about the last silence.
  void start_over(Liveness state, TimePoint since) {
    enter(state, since);
    heard_ = TimePoint::min();
    probed_ = false;
    probe_.reset();
    closed_ = false;
    deaf_ = false;
  }

  Duration timeout_;
  Liveness state_ = Liveness::kAbsent;
  TimePoint since_;  // The time of the last round trip, or of the loss.
  TimePoint heard_ = TimePoint::min();
  bool probed_ = false;
  std::optional<ProbeResult> probe_;
  bool closed_ = false;
  bool deaf_ = false;
};

}  // namespace sc
