// Text in columns, for a terminal.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

using Rows = std::vector<Words>;

// In a terminal's columns, of which a Chinese character takes two.
std::size_t width_of(std::string_view text);
// The rows are equally long, and their cells already printable.
std::string align(const Rows& rows);
// Breaks only at blanks, so a long word makes a long line.
Words wrap(std::string_view text, std::size_t width);

}  // namespace sc
