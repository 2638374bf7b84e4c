// Decides how much of a channel's large messages may be in flight. It uses no socket and reads no clock.
//
// TCP fills the queue in front of the slowest link, and a heartbeat that shares that link waits behind all of
// it, whichever connection it is on. So large messages travel in pieces, the peer confirms each with a receipt,
// and a piece that took too long shrinks the window. Every channel that shares the queue sees the same delay
// and yields too, so the channels need not know of each other, or be in one process.
#pragma once

#include <deque>

#include "libbase/text/units.hpp"
#include "libbase/time/time.hpp"

namespace sc {

class Pacer {
 public:
  // A channel may always have this much in flight, so that a transfer ends even on a link that others keep
  // full.
  static constexpr std::size_t kLeastWindow = 4 * kKiB;
  // Transfers aim for this round trip, unless the path itself takes longer.
  static constexpr Duration kTargetRoundTrip = 20ms;

  void on_round_trip(Duration length) { least_round_trip_ = std::min(least_round_trip_, length); }
  // Returns the size of the next piece, or 0 if it must wait for a receipt.
  std::size_t room(TimePoint now);
  void on_sent(std::size_t bytes, TimePoint now);
  // Notes that the peer has read the oldest `pieces`. Returns false if that many were not in flight.
  [[nodiscard]] bool on_receipt(std::size_t pieces, TimePoint now);

 private:
  struct Piece {
    std::size_t bytes;
    std::size_t window;  // The window at the time when the piece was sent.
    TimePoint sent;
  };

  Duration allowed_round_trip() const;

  std::deque<Piece> in_flight_;
  std::size_t bytes_in_flight_ = 0;
  std::size_t window_ = kLeastWindow;
  Duration least_round_trip_ = 1min;
  TimePoint last_receipt_;
};

}  // namespace sc
