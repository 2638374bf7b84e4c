// Reads the numbers that the subcommands' options take.
#pragma once

#include <limits>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

inline Result<std::uint32_t> parse_between(std::string_view text, std::uint32_t least, std::uint32_t most) {
  const auto number = parse_number<std::uint32_t>(trim(text));
  if (!number || *number < least || *number > most)
    return fail("is not a whole number from {} to {}", least, most);
  return *number;
}

// Returns nothing if the option was not given.
inline Result<std::optional<std::uint32_t>> read_number(
    std::string_view option, const std::optional<std::string>& text, std::uint32_t least,
    std::uint32_t most = std::numeric_limits<std::uint32_t>::max()) {
  if (!text) return std::nullopt;
  const auto number = parse_between(*text, least, most);
  if (!number) return fail(R"({} "{}" {})", option, printable(*text), number.error().message);
  return *number;
}

}  // namespace sc
