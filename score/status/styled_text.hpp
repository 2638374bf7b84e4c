// Holds lines and tables of text with a style for each line. A style only adds emphasis: the words say it all.
#pragma once

#include <cstdint>

#include "libbase/os/process.hpp"

namespace sc {

enum class TextStyle : std::uint8_t { kPlain, kHeading, kWarning, kError };

// Whoever fills in a row or a line must pass users' text through printable().
struct TableRow {
  Words cells;
  TextStyle style = TextStyle::kPlain;
};
struct TextLine {
  std::string text;
  TextStyle style = TextStyle::kPlain;
};
using Table = std::vector<TableRow>;
using Lines = std::vector<TextLine>;

inline void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }
// Aligns the table's columns.
Lines to_lines(const Table& table);
// Joins the lines. With `colour`, their styles become ANSI escape sequences.
std::string to_text(const Lines& lines, bool colour = false);
// Returns whether standard output is a terminal on which the user wants colour. See no-color.org.
bool wants_colour();

}  // namespace sc
