#include "libbase/text/table.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace sc {

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = first_utf8_char(text);
    width += code < 0 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(code));
    text.remove_prefix(bytes);
  }
  return width;
}

std::string align(const Rows& rows) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] - width_of(row[i]) + 2, ' ');
    table.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return table;
}

Words wrap(std::string_view text, std::size_t width) {
  Words lines;
  for (const auto word : split(text, ' ')) {
    if (!lines.empty() && width_of(lines.back()) + 1 + width_of(word) <= width) {
      lines.back().append(" ").append(word);
    } else if (!word.empty()) {
      lines.emplace_back(word);
    }
  }
  return lines;
}

}  // namespace sc
