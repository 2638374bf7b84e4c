// Decides how much of a channel's large messages may be on its way. Knows no socket or clock.
//
// TCP fills the queue in front of the slowest link, and a heartbeat that shares that link then waits behind all
// of it, whichever connection it is on. So large messages travel in pieces, the peer confirms each, and a piece
// that took too long shrinks the window. Every channel that shares the queue sees the same delay and yields
// too, so they need not know of each other, nor be in one process.
#pragma once

#include <deque>

#include "libbase/text/units.hpp"
#include "libbase/time/time.hpp"

namespace sc {

class Pacer {
 public:
  // What a channel may always have on its way, so that a transfer ends on a link that others keep full.
  static constexpr std::size_t kLeastWindow = 4 * kKiB;
  // The round trip that transfers aim for, unless the path itself is longer.
  static constexpr Duration kTargetRoundTrip = 20ms;

  void on_round_trip(Duration length) { least_round_trip_ = std::min(least_round_trip_, length); }
  // The size of the next piece, or 0 if it must wait for a receipt.
  std::size_t room(TimePoint now);
  void on_sent(std::size_t bytes, TimePoint now);
  // The peer has read the oldest `pieces`. Returns false if that many were not on their way.
  [[nodiscard]] bool on_receipt(std::size_t pieces, TimePoint now);

 private:
  struct Piece {
    std::size_t bytes;
    std::size_t window;  // when it was sent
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
