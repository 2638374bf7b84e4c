// One piece of a rank's output, as the keeper stores it and `score` reads it. It is a frame whose first four
// bytes hold twice the rank, plus 1 for standard error. The text follows them.
#pragma once

#include <cstdint>
#include <optional>

#include "libcomm/proto/frame.hpp"

namespace sc {

struct OutputRecord {
  std::uint32_t rank = 0;
  bool is_error = false;
  std::string_view text;
};

inline void append_record(std::string& out, const OutputRecord& record) {
  append_u32(out, static_cast<std::uint32_t>(4 + record.text.size()));
  append_u32(out, record.rank * 2 + (record.is_error ? 1 : 0));
  out += record.text;
}

inline std::optional<OutputRecord> parse_record(std::string_view frame) {
  if (frame.size() < 4) return {};
  const std::uint32_t source = read_u32(frame);
  return OutputRecord{source / 2, source % 2 == 1, frame.substr(4)};
}

}  // namespace sc
