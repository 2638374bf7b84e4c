// Turns the ranks' records into the bytes for standard output and standard error.
#pragma once

#include <string>
#include <vector>

#include "libcomm/job/output_record.hpp"

namespace sc {

// Never empty.
struct OutputPiece {
  bool is_error = false;
  std::string text;

  bool operator==(const OutputPiece&) const = default;
};
using OutputPieces = std::vector<OutputPiece>;

class OutputFormatter {
 public:
  // Without labels, bytes pass unchanged. With them, each line holds one rank's text and starts with "RANK: ".
  explicit OutputFormatter(bool label) : label_(label) {}

  // Neighbours on the same stream share a piece, and so a system call.
  void add(std::uint32_t attempt, const OutputRecord& record, OutputPieces& pieces);

 private:
  enum class Column : std::uint8_t { kStart, kInside, kAfterReturn };
  struct Line {
    std::pair<std::uint32_t, std::uint32_t> writer;  // attempt and rank
    Column column = Column::kStart;
  };

  static void add_labelled(std::string_view text, Line& line, std::string& out);

  bool label_;
  Line output_line_;
  Line error_line_;
};

}  // namespace sc
