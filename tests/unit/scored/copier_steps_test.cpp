// When the keeper lets sccopy keep what the ranks leave.
#include "scored/core/copier_steps.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

using CopierStep = CopierSteps::Step;

class CopierStepsTest : public testing::Test {
 protected:
  static constexpr CopierSteps::Ranks kStopping{.are_stopping = true};
  static constexpr CopierSteps::Ranks kEndedWell{
      .are_stopping = true, .have_ended = true, .have_succeeded = true};

  void SetUp() override {
    steps_.require();
    ASSERT_EQ(steps_.next({.are_frozen = true}, now_), std::nullopt);
    ASSERT_EQ(steps_.next({}, now_), CopierStep::kStart);
    ASSERT_EQ(steps_.next({}, now_), std::nullopt);
  }

  CopierSteps steps_;
  TimePoint now_ = TimePoint(1h);
};

TEST_F(CopierStepsTest, WhatFailedRanksLeaveIsNotKept) {
  EXPECT_EQ(steps_.next({.have_ended = true}, now_), CopierStep::kKill);
  EXPECT_FALSE(steps_.is_needed());
}

TEST_F(CopierStepsTest, APreemptionKeepsAnEarlierSaveEvenIfTheRanksDieOfTheSignal) {
  ASSERT_EQ(steps_.next({.are_stopping = true, .are_frozen = true, .are_preempted = true}, now_),
            CopierStep::kLook);
  EXPECT_EQ(steps_.next_deadline(), now_ + kSavePatience);
  constexpr CopierSteps::Ranks kDead{.are_stopping = true, .are_preempted = true, .have_ended = true};
  CopierSteps in_a_save = steps_;
  in_a_save.on_looked(false);
  EXPECT_EQ(in_a_save.next(kDead, now_), CopierStep::kKill);
  steps_.on_looked(true);
  EXPECT_EQ(steps_.next(kDead, now_), CopierStep::kFinishIfUnchanged);
}

TEST_F(CopierStepsTest, RanksThatEndWellBeforeTheHeldSignalKeepTheirResults) {
  ASSERT_EQ(steps_.next({.are_stopping = true, .are_frozen = true, .take_turns = true}, now_),
            CopierStep::kLook);
  EXPECT_EQ(steps_.next(kEndedWell, now_), CopierStep::kFinish);
}

TEST_F(CopierStepsTest, TheStopSignalWaitsForALookThatDecidesWhetherTheEndIsKept) {
  ASSERT_EQ(steps_.next(kStopping, now_), CopierStep::kLook);
  EXPECT_TRUE(steps_.holds_stop_signal());
  for (const bool is_settled : {true, false}) {
    CopierSteps steps = steps_;
    steps.on_looked(is_settled);
    EXPECT_FALSE(steps.holds_stop_signal());
    EXPECT_EQ(steps.next(kEndedWell, now_), is_settled ? CopierStep::kFinish : CopierStep::kKill);
  }
}

TEST_F(CopierStepsTest, ALookThatComesAfterTheSignalProvesNothing) {
  ASSERT_EQ(steps_.next(kStopping, now_), CopierStep::kLook);
  EXPECT_EQ(steps_.next(kStopping, steps_.next_deadline()), std::nullopt);
  EXPECT_FALSE(steps_.holds_stop_signal());
  steps_.on_looked(true);
  EXPECT_EQ(steps_.next(kEndedWell, now_ + 1s), CopierStep::kKill);
}

}  // namespace
}  // namespace sc
