#include "libcomm/proto/frame.hpp"

#include <google/protobuf/message_lite.h>
#include <google/protobuf/stubs/logging.h>

namespace sc {

void append_u32(std::string& out, std::uint32_t value) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out.push_back(static_cast<char>(value >> shift));
}

std::uint32_t read_u32(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::string encode_frame(const Message& message) {
  const std::size_t size = message.ByteSizeLong();
  std::string frame;
  frame.reserve(kFrameHeaderBytes + size);
  append_u32(frame, static_cast<std::uint32_t>(size));
  message.AppendToString(&frame);
  return frame;
}

bool parse_message(std::string_view bytes, Message& message) {
  [[maybe_unused]] static auto* const silenced = google::protobuf::SetLogHandler(nullptr);
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

std::string& FrameDecoder::input() {
  buffer_.erase(0, taken_);
  taken_ = 0;
  return buffer_;
}

Result<std::optional<std::string_view>> FrameDecoder::next() {
  const std::string_view rest = std::string_view(buffer_).substr(taken_);
  if (rest.empty() && buffer_.capacity() > kMiB) {
    std::string().swap(buffer_);
    taken_ = 0;
  }
  if (rest.size() < kFrameHeaderBytes) return std::nullopt;
  const std::size_t size = read_u32(rest);
  if (size > max_frame_bytes_) {
    return fail("a message of {} is over the limit of {}", format_size(size), format_size(max_frame_bytes_));
  }
  if (rest.size() < kFrameHeaderBytes + size) return std::nullopt;
  taken_ += kFrameHeaderBytes + size;
  return rest.substr(kFrameHeaderBytes, size);
}

}  // namespace sc
