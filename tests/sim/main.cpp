// The simulator. `simulate FIRST [LAST [NODES]]` runs the real cores of scwatch, scored and the keeper on
// virtual time, under the faults that each seed draws. It prints the trace of a single seed, or of the first in
// a range that fails.
#include <fmt/core.h>

#include "libbase/exit_codes.hpp"
#include "tests/sim/scenario.hpp"

int main(int argc, char** argv) {
  using namespace sc;
  const auto number = [&](int index, std::uint32_t absent) {
    return index < argc ? parse_number<std::uint32_t>(argv[index]) : absent;
  };
  const auto first = number(1, 1);
  const auto last = number(2, first.value_or(0));
  const auto nodes = number(3, 0);
  if (argc < 2 || argc > 4 || !first || !last || !nodes || *last < *first) {
    fmt::print(stderr, "usage: simulate FIRST_SEED [LAST_SEED [NODES]]\n");
    return kExitUsage;
  }
  Words failures;
  for (std::uint64_t seed = *first; seed <= *last; ++seed) {
    const std::string broken = sim::Scenario(seed, *nodes, argc == 2).run();
    if (broken.empty()) continue;
    if (failures.empty() && argc == 3) sim::Scenario(seed, *nodes, true).run();
    failures.push_back(fmt::format("seed {}: {}\n", seed, broken));
  }
  fmt::print("{}{} of {} broke a promise\n", join(failures, ""), failures.size(),
             count_of(*last - *first + 1, "seed"));
  return failures.empty() ? 0 : kExitFailure;
}
