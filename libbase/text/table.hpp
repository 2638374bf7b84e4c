// Lays text out in columns for a terminal.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

using Rows = std::vector<Words>;

// Returns how many columns of a terminal the text takes. A Chinese character, for example, takes two.
std::size_t width_of(std::string_view text);
// Returns the rows as lines with aligned columns. The rows must be equally long, and their cells printable.
std::string align(const Rows& rows);
// Breaks text into lines. It breaks only at spaces, so a long word makes a long line.
Words wrap(std::string_view text, std::size_t width);

}  // namespace sc
