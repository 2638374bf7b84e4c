// What a fuzz target is: a function that takes any bytes, and aborts if a property does not hold for them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <fmt/core.h>

#include "libbase/text/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace sc::fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void require(bool holds, std::string_view property, std::string_view evidence = {}) {
  if (holds) return;
  fmt::print(stderr, "broken: {}\n{}\n", property, printable(evidence));
  std::abort();
}

// Valid UTF-8 that cannot steer a terminal, or forge a line in a log.
inline bool is_harmless_line(std::string_view text) { return printable(text, SIZE_MAX) == text; }

inline void require_harmless_lines(std::string_view text, std::string_view property) {
  for (const auto line : split(text, '\n')) require(is_harmless_line(line), property, line);
}

// `file` is empty where the input is no file.
inline void require_fit_error(std::string_view message, std::string_view file = {}) {
  require(!message.empty() && is_harmless_line(message), "an error is one harmless line", message);
  require(message.starts_with(file), "an error names its file", message);
}

}  // namespace sc::fuzz
