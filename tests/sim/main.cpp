// The simulator. `simulate FIRST [LAST [NODES [STORE]]]` runs the real cores of scwatch, scored and the keeper
// on virtual time, under the faults that each seed draws. It prints the trace of a single seed, or of the first
// in a range that fails. With STORE, it skips the seeds that use another kind of store.
#include <algorithm>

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
  const bool store_is_known = argc < 5 || std::ranges::count(sim::kStores, argv[4]) > 0;
  if (argc < 2 || argc > 5 || !first || !last || !nodes || *last < *first || !store_is_known) {
    fmt::print(stderr, "usage: simulate FIRST_SEED [LAST_SEED [NODES [sqlite|etcd|site]]]\n");
    return kExitUsage;
  }
  Words failures;
  std::size_t seeds = 0;
  for (std::uint64_t seed = *first; seed <= *last; ++seed) {
    if (argc == 5 && sim::store_of(seed) != argv[4]) continue;
    ++seeds;
    const std::string broken = sim::Scenario(seed, *nodes, argc == 2).run();
    if (broken.empty()) continue;
    if (failures.empty() && argc == 3) sim::Scenario(seed, *nodes, true).run();
    failures.push_back(fmt::format("seed {}: {}\n", seed, broken));
  }
  fmt::print("{}{} of {} broke a promise\n", join(failures, ""), failures.size(), count_of(seeds, "seed"));
  return failures.empty() ? 0 : kExitFailure;
}
