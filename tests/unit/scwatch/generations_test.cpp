// When the watcher opens a round, and when it commits a generation.
#include "scwatch/core/copies/generations.hpp"

#include <gmock/gmock.h>

#include "libcomm/job/part_names.hpp"
#include "scwatch/core/copies/holders.hpp"

namespace sc {
namespace {

using testing::ElementsAre;

class GenerationsTest : public testing::Test {
 protected:
  GenerationsTest() {
    spec_.add_argv("train");
    spec_.mutable_user()->set_name("alice");
    spec_.mutable_folders()->set_key(7);
    spec_.mutable_folders()->add_kept("out");
    job_ = jobs_.submit(spec_, 1).value();
    pb::Attempt planned;
    for (const char* node : {"n1", "n2"}) planned.add_plan()->set_node(node);
    jobs_.start(*job_, planned);
    for (pb::CopyReport& report : reports_) {
      report.set_has_checked_probes(true);
      report.set_is_restored(true);
    }
    hear();
  }

  static Config two_nodes() {
    Config config;
    config.nodes = {{.name = "n1"}, {.name = "n2"}};
    return config;
  }

  // Gives the watcher both rows' reports, and returns the round that is then open, or 0.
  std::uint32_t hear() {
    for (int row = 0; const pb::CopyReport& copies : reports_) {
      pb::AttemptReport report;
      *report.mutable_copies() = copies;
      job_->watch().take_report(row++, &report, false, 0s);
    }
    advance_copies(context_, nodes_, *job_);
    return copy_orders(job_->record(), 0).open_round();
  }
  void make_quiet() {
    for (pb::CopyReport& report : reports_) {
      report.set_epoch(report.epoch() + 1);
      report.set_closed_round(job_->record().copy_round().number());
    }
    reports_[0].set_has_news(true);
  }
  void answer(std::uint32_t row, std::uint32_t round) {
    reports_.at(row).set_answered_round(round);
    reports_.at(row).mutable_answer()->set_name(part_name(1, round, row));
  }
  void finish(std::uint32_t row) {
    reports_.at(row).set_is_finishing(true);
    reports_.at(row).mutable_final_part()->set_name(part_name(1, kFinalRound, row));
  }
  Words last_parts() const {
    Words names;
    for (const pb::Part& part : job_->copies().last().parts()) names.push_back(part.name());
    return names;
  }
  pb::HeldCopies::Verdict verdict_for(const std::string& owner) const {
    pb::HeldCopies held;
    held.add_jobs()->set_owner(owner);
    held.mutable_jobs(0)->set_key(7);
    return judge_held_copies(jobs_, held).jobs(0).verdict();
  }

  Context context_{two_nodes(), {}, 1, {}};
  Nodes nodes_{context_, {}};
  Leases leases_{context_, nodes_};
  Jobs jobs_{context_, nodes_, leases_, {}};
  pb::JobSpec spec_;
  Job* job_;
  std::array<pb::CopyReport, 2> reports_;
};

TEST_F(GenerationsTest, ARoundNeedsQuietOnEveryNodeAndAGenerationEveryAnswer) {
  make_quiet();
  reports_[1].set_epoch(0);
  EXPECT_EQ(hear(), 0U);
  reports_[1].set_epoch(5);
  EXPECT_EQ(hear(), 1U);
  EXPECT_EQ(copy_orders(job_->record(), 1).epoch(), 5U);
  answer(0, 1);
  EXPECT_EQ(hear(), 1U);
  EXPECT_FALSE(job_->copies().has_last());
  answer(1, 1);
  EXPECT_EQ(hear(), 0U);
  EXPECT_THAT(last_parts(), ElementsAre("1-1-0", "1-1-1"));
  EXPECT_EQ(hear(), 0U) << "the news are from before the commit";
}

TEST_F(GenerationsTest, OneVoidAnswerOrAPauseEndsTheRound) {
  make_quiet();
  ASSERT_EQ(hear(), 1U);
  answer(0, 1);
  reports_[1].set_answered_round(1);
  EXPECT_EQ(hear(), 0U);
  make_quiet();
  ASSERT_EQ(hear(), 2U);
  answer(1, 2);
  EXPECT_EQ(hear(), 2U) << "an answer to the earlier round does not count";
  answer(0, 2);
  job_->pause("a user asked");
  EXPECT_EQ(hear(), 0U);
  EXPECT_FALSE(job_->copies().has_last());
}

TEST_F(GenerationsTest, AFailureVoidsTheOpenRoundAndNotEvenScoreKeepOpensAnother) {
  make_quiet();
  ASSERT_EQ(hear(), 1U);
  answer(0, 1);
  answer(1, 1);
  job_->stop({});
  hear();
  EXPECT_FALSE(job_->copies().has_last());
  make_quiet();
  reports_[0].set_is_asked(true);
  EXPECT_EQ(hear(), 0U);
  EXPECT_TRUE(copy_orders(job_->record(), 1).has_failed());
}

TEST_F(GenerationsTest, AFinalPartVoidsTheOpenRoundAndStandsForItsRowFromThenOn) {
  make_quiet();
  ASSERT_EQ(hear(), 1U);
  answer(0, 1);
  finish(1);
  EXPECT_EQ(hear(), 0U);
  EXPECT_FALSE(job_->copies().has_last());
  make_quiet();
  ASSERT_EQ(hear(), 2U);
  answer(0, 2);
  hear();
  EXPECT_THAT(last_parts(), ElementsAre("1-2-0", "1-0-1"));
  EXPECT_EQ(row_without_final_part(*job_), 0);
  finish(0);
  hear();
  hear();
  EXPECT_THAT(last_parts(), ElementsAre("1-0-0", "1-0-1"));
  EXPECT_EQ(job_->copies().last().number(), 2U);
  EXPECT_EQ(row_without_final_part(*job_), std::nullopt);
}

TEST_F(GenerationsTest, ALastSaveThatOneNodeHasMissedIsNoGeneration) {
  job_->preempt("another needs its slots", {});
  EXPECT_TRUE(copy_orders(job_->record(), 0).is_preempted());
  finish(0);
  finish(1);
  reports_[0].set_saved_after_signal(true);
  reports_[1].set_was_interrupted(true);
  hear();
  EXPECT_FALSE(job_->copies().has_last());
}

TEST_F(GenerationsTest, AResultIsRememberedAndNeededUntilItIsFetched) {
  finish(0);
  finish(1);
  hear();
  jobs_.end(*job_, pb::DONE, 0, "");
  spec_.clear_folders();
  for (std::uint64_t request = 2; request < EndedJobs::kKeptJobs + 10; ++request)
    jobs_.cancel(*jobs_.submit(spec_, request).value(), "", false);
  EXPECT_EQ(jobs_.ended().all().size(), EndedJobs::kKeptJobs + 1);
  EXPECT_EQ(verdict_for("alice"), pb::HeldCopies::NEEDED);
  EXPECT_EQ(verdict_for("bob"), pb::HeldCopies::UNKNOWN_JOB);
  jobs_.note_fetched(JobId{1}, false);
  EXPECT_EQ(verdict_for("alice"), pb::HeldCopies::RELEASED);
}

}  // namespace
}  // namespace sc
