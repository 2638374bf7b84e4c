// Writes a set of numbers briefly.
#pragma once

#include <fmt/core.h>

#include "libbase/text/text.hpp"

namespace sc {

// Returns a list such as "0-2,5". The numbers must ascend.
inline std::string fold_ranges(const std::vector<std::uint32_t>& numbers) {
  Words ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ",");
}

}  // namespace sc
