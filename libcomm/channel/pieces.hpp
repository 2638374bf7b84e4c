// The frames that carry a large message in pieces, so that urgent messages can pass between them.
//
// A Protobuf message never starts with a byte below 8, for that would be field number 0. Those bytes mark the
// channel's own frames, and any other frame is a whole message.
#pragma once

#include "libcomm/proto/frame.hpp"

namespace sc {

enum class FrameKind : std::uint8_t {
  kPiece,
  kLastPiece,
  kReceipt,  // Its four bytes count the pieces that were read since the last receipt.
  kMessage,
};

// Returns the kind of a frame, which must not be empty.
inline FrameKind kind_of(std::string_view frame) {
  return std::min(static_cast<FrameKind>(frame.front()), FrameKind::kMessage);
}

inline std::string make_frame(FrameKind kind, std::string_view payload) {
  std::string frame;
  frame.reserve(kFrameHeaderBytes + 1 + payload.size());
  append_u32(frame, static_cast<std::uint32_t>(1 + payload.size()));
  frame.push_back(static_cast<char>(kind));
  frame.append(payload);
  return frame;
}

inline std::string make_receipt(std::uint32_t pieces) {
  std::string count;
  append_u32(count, pieces);
  return make_frame(FrameKind::kReceipt, count);
}

}  // namespace sc
