#include "libbase/text/table.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace sc {

std::size_t width_of(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  // Our text is UTF-8 in any locale. If the system lacks this one, the current one stays.
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(utf8);
  std::size_t width = 0;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t letter = 0;
    const std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const bool is_known = length > 0 && length <= text.size() && wcwidth(letter) >= 0;
    width += is_known ? static_cast<std::size_t>(wcwidth(letter)) : 1;
    text.remove_prefix(length > 0 && length <= text.size() ? length : 1);
  }
  uselocale(before);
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
