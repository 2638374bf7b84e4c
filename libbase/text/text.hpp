// Small tools for strings, and for keeping users' text harmless in a log or a command.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sc {

using Words = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
// Keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const Words& words, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// "1 node", "3 nodes"
std::string count_of(std::size_t count, std::string_view noun);

// Valid UTF-8 on one line: control characters and stray bytes become \xNN, and a long text ends in "...".
std::string printable(std::string_view text, std::size_t max_bytes = 4000);
// The word as a POSIX shell would read it back.
std::string shell_quote(std::string_view word);
std::string shell_join(const Words& words);

// The known word that `word` is probably a misspelling of.
std::optional<std::string> closest_word(std::string_view word, const Words& known);

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

}  // namespace sc
