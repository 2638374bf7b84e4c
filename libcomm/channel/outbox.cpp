#include "libcomm/channel/outbox.hpp"

#include "libcomm/channel/pieces.hpp"

namespace sc {

std::size_t size_of(const MessageParts& message) {
  std::size_t size = 0;
  for (const MessagePart& part : message) size += part->size();
  return size;
}

bool Outbox::push_urgent(std::string frame) {
  return frame.size() <= kFrameHeaderBytes + kMaxFrameBytes && frames_.push(std::move(frame));
}

bool Outbox::push(const MessageParts& message) {
  const std::size_t size = size_of(message);
  if (size > kMaxFrameBytes || paced_bytes_ + size > max_bytes_) return false;
  if (size == 0) return true;
  // Most messages are small, and skip the pacer, because a receipt for each would double the traffic.
  if (paced_.empty() && unpaced_bytes_ + size <= Pacer::kLeastWindow) {
    unpaced_bytes_ += size;
    std::string frame;
    append_u32(frame, static_cast<std::uint32_t>(size));
    for (const MessagePart& part : message) frame += *part;
    return frames_.push(std::move(frame));
  }
  for (const MessagePart& part : message) {
    if (!part->empty()) paced_.push_back({part});
  }
  paced_.back().ends_message = true;
  paced_bytes_ += size;
  return true;
}

std::string_view Outbox::peek(std::size_t most, TimePoint now) {
  if (frames_.empty() && !paced_.empty()) cut_piece(now);
  return frames_.empty() ? std::string_view() : frames_.front().substr(0, most);
}

void Outbox::cut_piece(TimePoint now) {
  Part& part = paced_.front();
  const std::string_view piece = std::string_view(*part.bytes).substr(part.sent, pacer_.room(now));
  const bool ends_part = part.sent + piece.size() == part.bytes->size();
  const FrameKind kind = ends_part && part.ends_message ? FrameKind::kLastPiece : FrameKind::kPiece;
  if (piece.empty() || !frames_.push(make_frame(kind, piece))) return;
  pacer_.on_sent(piece.size(), now);
  part.sent += piece.size();
  paced_bytes_ -= piece.size();
  unpaced_bytes_ = 0;
  if (ends_part) paced_.pop_front();
}

}  // namespace sc
