#include "score/output/output_tail.hpp"

#include <ranges>

namespace sc {

void OutputTail::add(const StreamSource& source, const LastLines& last, std::uint64_t offset) {
  ends_[{source.attempt, source.position}] = offset;
  // The attempts of different tasks run side by side, so only time can order them.
  Order order{is_task(source.job) ? 0 : source.attempt_number, {}};
  for (const OutputLine& line : last.lines()) {
    // A clock that is set back must not reorder a node's lines.
    order.second = std::max(order.second, line.time);
    lines_.emplace(order, Entry{source.attempt, source.label_of(line.rank), line});
    if (lines_.size() > most_) lines_.erase(lines_.begin());
  }
}

OutputPieces OutputTail::format(OutputFormatter& formatter) const {
  OutputPieces pieces;
  for (const Entry& entry : lines_ | std::views::values)
    formatter.add(raw(entry.attempt), entry.line.as_record(), pieces, entry.label);
  return pieces;
}

std::uint64_t OutputTail::end_of(AttemptId attempt, int position) const {
  const auto found = ends_.find({attempt, position});
  return found == ends_.end() ? 0 : found->second;
}

}  // namespace sc
