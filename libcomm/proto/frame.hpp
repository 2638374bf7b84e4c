// Frames on a byte stream: a four-byte big-endian length, then that many bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libbase/result.hpp"
#include "libbase/text/units.hpp"

namespace google::protobuf {
class MessageLite;
}

namespace sc {

using Message = google::protobuf::MessageLite;

inline constexpr std::size_t kFrameHeaderBytes = 4;
inline constexpr std::size_t kMaxFrameBytes = 16 * kMiB;

void append_u32(std::string& out, std::uint32_t value);
std::uint32_t read_u32(std::string_view bytes);

std::string encode_frame(const Message& message);
// Parses a message. Unlike Protobuf's own parser, it never writes to standard error, which can block.
bool parse_message(std::string_view bytes, Message& message);

class FrameDecoder {
 public:
  explicit FrameDecoder(std::size_t max_frame_bytes = kMaxFrameBytes) : max_frame_bytes_(max_frame_bytes) {}

  void feed(std::string_view bytes) { input().append(bytes); }
  // Returns the buffer, for a caller that saves a copy by appending to it directly.
  std::string& input();
  // Returns the next whole frame, if there is one. It is valid until the next call. Take every frame before
  // feeding more: that, with the check of each frame's length, is what bounds the buffer.
  Result<std::optional<std::string_view>> next();

 private:
  std::size_t max_frame_bytes_;
  std::string buffer_;
  std::size_t taken_ = 0;
};

}  // namespace sc
