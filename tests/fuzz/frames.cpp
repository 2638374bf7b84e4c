// Fuzzes frames, and the output records and messages in them. The input's first byte says how the stream is
// cut.
#include "libcomm/job/output_record.hpp"
#include "libcomm/proto/job.pb.h"
#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

// The limit is low, so that inputs fall on both sides of it.
constexpr std::size_t kLimit = 1024;

std::string with_header(std::string_view frame) {
  std::string bytes;
  append_u32(bytes, static_cast<std::uint32_t>(frame.size()));
  return bytes.append(frame);
}

void check_record(std::string_view frame) {
  const auto record = parse_record(frame);
  const bool has_time = frame.size() >= 4 && (read_u32(frame) & kRecordHasTime) != 0;
  require(record.has_value() == (frame.size() >= (has_time ? 12 : 4)), "a record needs only its header", frame);
  if (!record || !has_time) return;
  std::string written;
  append_record(written, *record);
  require(written == with_header(frame), "a record is written as it was read", frame);
}

void check_message(std::string_view frame) {
  pb::Launch launch;
  if (!parse_message(frame, launch)) return;
  require(encode_frame(launch) == with_header(launch.SerializeAsString()), "a header gives the length", frame);
}

void check_frames(std::string_view input) {
  if (input.empty()) return;
  const std::size_t step = 1U + static_cast<unsigned char>(input[0]);
  const std::string_view stream = input.substr(1);
  FrameDecoder decoder(kLimit);
  std::size_t taken = 0;
  for (std::size_t at = 0; at < stream.size(); at += step) {
    decoder.feed(stream.substr(at, step));
    const std::string_view fed = stream.substr(0, at + step);
    auto next = decoder.next();
    for (; next && *next; next = decoder.next()) {
      const std::string_view frame = **next;
      require(frame.size() <= kLimit, "no frame is over the limit");
      require(fed.substr(taken).starts_with(with_header(frame)), "a frame is the next bytes", frame);
      taken += kFrameHeaderBytes + frame.size();
      check_record(frame);
      check_message(frame);
    }
    const std::string_view rest = fed.substr(taken);
    const std::size_t announced = rest.size() < kFrameHeaderBytes ? 0 : read_u32(rest);
    require(next.has_value() == (announced <= kLimit), "only too long a frame fails, and at once");
    if (!next) return require_fit_error(next.error().message);
    require(rest.size() < kFrameHeaderBytes + announced, "no whole frame is held back");
  }
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_frames(sc::fuzz::as_text(data, size));
  return 0;
}
