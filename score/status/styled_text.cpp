#include "score/status/styled_text.hpp"

#include "libbase/text/table.hpp"

namespace sc {
namespace {

std::string painted(const TextLine& line) {
  switch (line.style) {
    case TextStyle::kHeading: return "\x1b[1m" + line.text + "\x1b[0m";
    case TextStyle::kWarning: return "\x1b[33m" + line.text + "\x1b[0m";
    case TextStyle::kError: return "\x1b[31m" + line.text + "\x1b[0m";
    case TextStyle::kPlain: break;
  }
  return line.text;
}

}  // namespace

Lines to_lines(const Table& table) {
  Rows cells;
  for (const TableRow& row : table) cells.push_back(row.cells);
  const std::string text = align(cells);
  const auto aligned = split(text, '\n');
  Lines lines;
  for (const TableRow& row : table) lines.push_back({std::string(aligned[lines.size()]), row.style});
  return lines;
}

std::string to_text(const Lines& lines, bool colour) {
  std::string text;
  for (const TextLine& line : lines) text += (colour ? painted(line) : line.text) + "\n";
  return text;
}

bool wants_colour() {
  return isatty(STDOUT_FILENO) == 1 && environment_value("NO_COLOR").empty() &&
         environment_value("TERM") != "dumb";
}

}  // namespace sc
