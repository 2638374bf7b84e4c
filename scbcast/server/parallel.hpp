// Spreads a long loop of short system calls over the cores.
//
// A write to a TCP socket costs the kernel some microseconds, so one thread would take tens of milliseconds to
// reach thousands of subscribers. Starting a thread costs about as much as ten writes, so none is kept.
#pragma once

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace sc {

// Calls `work` once with each index below `count`, and waits for all the calls. `work` must not block or throw.
template <typename Work>
void for_each_in_parallel(std::size_t count, const Work& work) {
  constexpr std::size_t kCallsWorthAThread = 500;
  static const std::size_t kMaxThreads = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);

  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(kMaxThreads, count / kCallsWorthAThread))
      helpers.emplace_back(take_turns);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): with fewer threads it only takes longer
  }
  take_turns();
}

}  // namespace sc
