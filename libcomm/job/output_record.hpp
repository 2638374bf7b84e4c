// One piece of a rank's output, as the keeper stores it and `score` reads it. It is a frame whose first four
// bytes hold twice the rank, plus 1 for standard error. If their top bit is set, eight bytes of milliseconds
// since 1970 follow. The text comes last.
#pragma once

#include <cstdint>
#include <optional>

#include "libbase/text/units.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/frame.hpp"

namespace sc {

struct OutputRecord {
  std::uint32_t rank = 0;
  bool is_error = false;
  std::string_view text;
  WallTime time;  // When the keeper read it. It is zero in output that version 0.1.0 has stored.
};

inline constexpr std::uint32_t kRecordHasTime = 1U << 31U;
// A node's output of up to this size, with the records' headers, reaches an attached reader with the job's end.
inline constexpr std::size_t kMaxWholeOutputBytes = kKiB;

// Appends all of a record but its text, of which the caller then appends `text_bytes`.
inline void append_record_header(std::string& out, const OutputRecord& record, std::size_t text_bytes) {
  const auto unix_ms = static_cast<std::uint64_t>(to_unix_ms(record.time));
  append_u32(out, static_cast<std::uint32_t>(12 + text_bytes));
  append_u32(out, kRecordHasTime + (record.rank * 2) + (record.is_error ? 1 : 0));
  append_u32(out, static_cast<std::uint32_t>(unix_ms >> 32U));
  append_u32(out, static_cast<std::uint32_t>(unix_ms));
}

inline void append_record(std::string& out, const OutputRecord& record) {
  append_record_header(out, record, record.text.size());
  out += record.text;
}

inline std::optional<OutputRecord> parse_record(std::string_view frame) {
  if (frame.size() < 4) return {};
  const std::uint32_t source = read_u32(frame);
  OutputRecord record{(source & ~kRecordHasTime) / 2, source % 2 == 1, frame.substr(4), {}};
  if ((source & kRecordHasTime) == 0) return record;
  if (frame.size() < 12) return {};
  const std::uint64_t unix_ms = (std::uint64_t{read_u32(frame.substr(4))} << 32U) + read_u32(frame.substr(8));
  record.time = from_unix_ms(static_cast<std::int64_t>(unix_ms));
  record.text = frame.substr(12);
  return record;
}

}  // namespace sc
