// Helpers with which the benchmarks summarize their samples and read their argument.
#pragma once

#include <vector>

#include <fmt/core.h>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc::test {

inline double milliseconds(Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

// Returns a percentile of the sorted samples, by the nearest-rank method.
inline Duration percentile(const std::vector<Duration>& sorted, std::size_t percent) {
  return sorted.at((((sorted.size() * percent) + 99) / 100) - 1);
}

// Returns a benchmark's one optional argument, or `usual` if there is none. If the argument is not a positive
// number, prints the usage and returns nothing.
inline std::optional<int> count_argument(int argc, char** argv, std::string_view name, int usual) {
  const int count = argc > 1 ? parse_number<int>(argv[1]).value_or(0) : usual;
  if (argc <= 2 && count > 0) return count;
  fmt::print(stderr, "usage: {} [{}]\n", argv[0], name);
  return {};
}

}  // namespace sc::test
