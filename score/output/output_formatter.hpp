// Turns the ranks' records into the bytes for standard output and standard error.
#pragma once

#include "libcomm/job/output_record.hpp"
#include "score/client/console.hpp"

namespace sc {

// What goes before each line. With neither, the bytes stay unchanged.
struct LinePrefix {
  bool label = false;  // "RANK: "
  bool timestamps = false;
};

class OutputFormatter {
 public:
  // With a prefix, each line has the text of one rank only.
  explicit OutputFormatter(LinePrefix prefix) : prefix_(prefix) {}

  // Appends the record to `pieces`. Consecutive records of one stream go into one piece, to save system calls.
  void add(std::uint64_t attempt, const OutputRecord& record, OutputPieces& pieces, std::string_view label);

 private:
  enum class Column : std::uint8_t { kStart, kInside, kAfterReturn };
  struct Line {
    std::pair<std::uint64_t, std::uint32_t> writer;  // The attempt and the rank.
    Column column = Column::kStart;
  };

  static void add_prefixed(const std::string& prefix, std::string_view text, Line& line, std::string& out);

  LinePrefix prefix_;
  Line output_line_;
  Line error_line_;
};

}  // namespace sc
