#include "score/output/output_formatter.hpp"

#include <algorithm>

namespace sc {

void OutputFormatter::add(std::uint64_t attempt, const OutputRecord& record, OutputPieces& pieces,
                          std::string_view label) {
  if (record.text.empty()) return;
  if (pieces.empty() || pieces.back().is_error != record.is_error) pieces.push_back({record.is_error, {}});
  std::string& out = pieces.back().text;
  if (!prefix_.label && !prefix_.timestamps) {
    out += record.text;
    return;
  }
  Line& line = record.is_error ? error_line_ : output_line_;
  if (const std::pair writer{attempt, record.rank}; writer != line.writer) {
    if (line.column != Column::kStart) out += '\n';
    line = {writer, Column::kStart};
  }
  std::string prefix;
  if (prefix_.timestamps) prefix = (record.time == WallTime() ? "-" : format_rfc3339(record.time)) + " ";
  if (prefix_.label) prefix.append(label).append(": ");
  add_prefixed(prefix, record.text, line, out);
}

void OutputFormatter::add_prefixed(const std::string& prefix, std::string_view text, Line& line,
                                   std::string& out) {
  out.reserve(out.size() + text.size() + text.size() / 8);
  // Searching for one byte is many times faster than for either of two, and most output has no carriage return.
  const bool has_return = text.find('\r') != std::string_view::npos;
  while (!text.empty()) {
    const bool completes_crlf = line.column == Column::kAfterReturn && text.front() == '\n';
    if (line.column != Column::kInside && !completes_crlf) out += prefix;
    const std::size_t end = has_return ? text.find_first_of("\r\n") : text.find('\n');
    const std::string_view part = text.substr(0, std::min(end, text.size() - 1) + 1);
    out += part;
    text.remove_prefix(part.size());
    switch (part.back()) {
      case '\n': line.column = Column::kStart; break;
      case '\r': line.column = Column::kAfterReturn; break;
      default: line.column = Column::kInside;
    }
  }
}

}  // namespace sc
