#include "libcomm/channel/pacer.hpp"

#include <algorithm>

namespace sc {
namespace {

constexpr std::size_t kMaxWindow = 4 * kMiB;
constexpr std::size_t kMaxPieceBytes = 64 * kKiB;

}  // namespace

// A channel that opens during another's transfer mistakes the link's queue for the length of its path. The
// margin is small, so that such a channel adds little to the queue.
Duration Pacer::allowed_round_trip() const { return std::max(kTargetRoundTrip, least_round_trip_ * 9 / 8); }

std::size_t Pacer::room(TimePoint now) {
  if (in_flight_.empty()) {
    // The window suited the traffic of its time, so it shrinks while the channel is idle.
    const auto halvings = std::min<std::int64_t>((now - last_receipt_) / (2 * allowed_round_trip()), 16);
    window_ = std::max(window_ >> halvings, kLeastWindow);
  }
  const std::size_t piece = std::clamp<std::size_t>(window_ / 4, kLeastWindow / 2, kMaxPieceBytes);
  return bytes_in_flight_ + piece <= window_ ? piece : 0;
}

void Pacer::on_sent(std::size_t bytes, TimePoint now) {
  in_flight_.push_back({bytes, window_, now});
  bytes_in_flight_ += bytes;
}

bool Pacer::on_receipt(std::size_t pieces, TimePoint now) {
  if (pieces == 0 || pieces > in_flight_.size()) return false;
  // A window that was mostly empty has not been shown to be safe.
  const bool was_used = 2 * bytes_in_flight_ >= window_;
  const Piece newest = in_flight_[pieces - 1];
  std::size_t bytes = 0;
  for (; pieces > 0; --pieces) {
    bytes += in_flight_.front().bytes;
    in_flight_.pop_front();
  }
  bytes_in_flight_ -= bytes;
  last_receipt_ = now;

  const Duration round_trip = now - newest.sent;
  on_round_trip(round_trip);
  if (round_trip > allowed_round_trip()) {
    // Shrink the window to what the path delivers in the time allowed.
    const auto fitting = static_cast<std::int64_t>(newest.window) * allowed_round_trip() / round_trip;
    window_ = std::clamp<std::size_t>(static_cast<std::size_t>(fitting), kLeastWindow, window_);
  } else if (was_used) {
    window_ = std::min<std::size_t>(window_ + bytes / 2, kMaxWindow);
  }
  return true;
}

}  // namespace sc
