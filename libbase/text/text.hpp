// Small tools for strings, and for keeping users' text harmless in a log or a command.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sc {

using Words = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
// Splits at each separator, and keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const Words& words, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// Returns words such as "1 node" or "3 nodes".
std::string count_of(std::size_t count, std::string_view noun);

struct Utf8Char {
  std::int32_t code = -1;  // -1 means a byte that is not valid UTF-8.
  std::size_t bytes = 1;
};

// Decodes the first character of `text`, which must not be empty.
Utf8Char first_utf8_char(std::string_view text);

// Returns the text as one line of valid UTF-8. Control characters and invalid bytes become \xNN, and a long
// text is cut and ends in "...".
std::string printable(std::string_view text, std::size_t max_bytes = 4000);
// Quotes a word, where needed, so that a POSIX shell reads it back unchanged.
std::string shell_quote(std::string_view word);
std::string shell_join(const Words& words);

// Returns the known word that `word` is probably a misspelling of, if there is one.
std::optional<std::string> closest_word(std::string_view word, const Words& known);

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

}  // namespace sc
