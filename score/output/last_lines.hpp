// Keeps the last lines of some ranks' output, as a terminal would show them.
#pragma once

#include <deque>
#include <map>

#include "libcomm/job/output_record.hpp"

namespace sc {

struct OutputLine {
  std::uint32_t rank = 0;
  bool is_error = false;
  WallTime time;     // When it began.
  std::string text;  // It includes its line end, if that has come.

  OutputRecord as_record() const { return {rank, is_error, text, time}; }
};

class LastLines {
 public:
  explicit LastLines(std::size_t most) : most_(most) {}

  // Joins the pieces of each line. Of a progress bar it keeps the last state, and of a huge line the end.
  void add(const OutputRecord& record);
  // Returns the lines in the order in which they began.
  const std::deque<OutputLine>& lines() const { return lines_; }
  // Returns whether there were more lines than it keeps.
  bool has_dropped_any() const { return dropped_ > 0; }

 private:
  using Writer = std::pair<std::uint32_t, bool>;  // The rank, and whether it is standard error.

  OutputLine& open_line(const OutputRecord& record);

  std::size_t most_;
  std::deque<OutputLine> lines_;
  std::uint64_t dropped_ = 0;
  std::map<Writer, std::uint64_t> open_;  // The number of each line whose end has not come.
};

}  // namespace sc
