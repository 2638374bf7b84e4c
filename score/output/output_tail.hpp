// Merges the last lines from each node for `score logs --tail`, and remembers how far each node was read.
#pragma once

#include "score/output/last_lines.hpp"
#include "score/output/output_formatter.hpp"
#include "score/output/stream_source.hpp"

namespace sc {

class OutputTail {
 public:
  explicit OutputTail(std::size_t most) : most_(most) {}

  std::size_t most() const { return most_; }
  bool is_full() const { return lines_.size() == most_; }
  // Takes the last lines of one node in one attempt, whose whole records end at `offset`.
  void add(const StreamSource& source, const LastLines& last, std::uint64_t offset);
  // Returns the lines, attempt after attempt, and within one by the nodes' clocks.
  OutputPieces format(OutputFormatter& formatter) const;
  // Returns where the output that is not in the tail begins.
  std::uint64_t end_of(AttemptId attempt, int position) const;

 private:
  struct Entry {
    AttemptId attempt;
    std::string label;
    OutputLine line;
  };
  using Order = std::pair<std::uint32_t, WallTime>;

  std::size_t most_;
  std::multimap<Order, Entry> lines_;
  std::map<std::pair<AttemptId, int>, std::uint64_t> ends_;
};

}  // namespace sc
