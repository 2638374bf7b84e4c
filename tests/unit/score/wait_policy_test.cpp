#include "score/output/wait_policy.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

constexpr RowState kOpen{.started = true};
constexpr RowState kGone{.started = true, .closed = true};
constexpr RowState kLost{.started = true, .closed = true, .lost = true};

TEST(WaitPolicy, OnlyARunningRowMayBeSilentForLong) {
  EXPECT_EQ(wait_policy(kOpen, true, false), (WaitPolicy{true, {}}));
  EXPECT_EQ(wait_policy(kGone, true, false), (WaitPolicy{true, 10s}));
  EXPECT_EQ(wait_policy(kOpen, false, false), (WaitPolicy{true, 10s}));
}

TEST(WaitPolicy, ALostNodeDelaysNoRestartAndTheEndOnlyBriefly) {
  EXPECT_EQ(wait_policy(kLost, true, false), (WaitPolicy{false, {}}));
  EXPECT_EQ(wait_policy(kLost, true, true), (WaitPolicy{false, 500ms}));
}

}  // namespace
}  // namespace sc
