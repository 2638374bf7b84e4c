// Turns the ranks' records into the bytes for standard output and standard error.
#pragma once

#include "libcomm/job/output_record.hpp"
#include "score/client/console.hpp"

namespace sc {

class OutputFormatter {
 public:
  // Leaves the bytes unchanged, or with `label` gives each line one rank's text and the prefix "RANK: ".
  explicit OutputFormatter(bool label) : label_(label) {}

  // Appends the record to `pieces`. Consecutive records of one stream go into one piece, to save system calls.
  // A `name` takes the place of the rank in the label.
  void add(std::uint64_t attempt, const OutputRecord& record, OutputPieces& pieces, std::string_view name = {});

 private:
  enum class Column : std::uint8_t { kStart, kInside, kAfterReturn };
  struct Line {
    std::pair<std::uint64_t, std::uint32_t> writer;  // The attempt and the rank.
    Column column = Column::kStart;
  };

  static void add_labelled(const std::string& label, std::string_view text, Line& line, std::string& out);

  bool label_;
  Line output_line_;
  Line error_line_;
};

}  // namespace sc
