// run_spans FILE: reads the clock a few thousand times a second until FILE exists. It then prints the spans in
// which it was not frozen, each as its first and last reading in nanoseconds.
#include <unistd.h>

#include <thread>
#include <vector>

#include <fmt/core.h>

#include "libbase/time/clock.hpp"

int main(int argc, char** argv) {
  using namespace sc;
  if (argc != 2) return 2;
  // A shorter gap is only a busy host.
  constexpr Duration kShortestFreeze = 100ms;
  std::vector<std::pair<TimePoint, TimePoint>> spans;
  for (; access(argv[1], F_OK) != 0; std::this_thread::sleep_for(200us)) {
    const TimePoint now = boot_now();
    if (spans.empty() || now - spans.back().second > kShortestFreeze) spans.emplace_back(now, now);
    spans.back().second = now;
  }
  for (const auto& [first, last] : spans) fmt::print("{} {}\n", to_stamp(first), to_stamp(last));
  return 0;
}
