// Tests the schedule of a StabilityPoller's polls, and the backoff behind it.
#include "libbase/time/stability_poller.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

using Verdict = StabilityPoller::Verdict;

constexpr TimePoint kStart{1h};

TEST(StabilityPoller, BacksOffToItsCapAndPollsLastAtTheDeadline) {
  StabilityPoller poller(kStart, 18ms, {1ms, 4ms});
  std::vector<std::int64_t> polls_ms;
  for (auto verdict = Verdict::kWaiting; verdict != Verdict::kTimedOut && polls_ms.size() < 100;) {
    polls_ms.push_back((poller.next_poll() - kStart) / 1ms);
    verdict = poller.on_poll(false, poller.next_poll());
  }
  EXPECT_EQ(polls_ms, (std::vector<std::int64_t>{0, 1, 3, 7, 11, 15, 18}));
}

TEST(StabilityPoller, NoNumberOfPollsEndsTheWait) {
  StabilityPoller poller(kStart, 1s, {1ms, 4ms});
  for (int i = 0; i < 100'000; ++i) ASSERT_EQ(poller.on_poll(false, kStart), Verdict::kWaiting);
  EXPECT_EQ(poller.next_poll(), kStart + 4ms);
}

TEST(StabilityPoller, ALatePollThatFindsStabilityCounts) {
  EXPECT_EQ(StabilityPoller(kStart, 1s, {1ms, 4ms}).on_poll(true, kStart + 1min), Verdict::kStable);
}

TEST(Backoff, JitterSpansTheUpperHalfOfTheDelay) {
  constexpr Backoff kBackoff{1s, 10s};
  EXPECT_EQ(kBackoff.jittered(2, 0), 2s);
  EXPECT_EQ(kBackoff.jittered(2, 1000), 4s);
  EXPECT_LE(kBackoff.jittered(~0U, ~0ULL), 10s);
}

}  // namespace
}  // namespace sc
