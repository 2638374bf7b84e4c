// How scored starts, adopts, loses, sweeps and replaces a keeper.
#include "scored/core/supervisor_core.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

using namespace supervisor_effect;
using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <typename... Effects>
auto are_effects() {
  return ElementsAre(testing::VariantWith<Effects>(_)...);
}

class SupervisorCoreTest : public testing::Test {
 protected:
  static constexpr AttemptId kId{7};
  static constexpr Duration kKillTimeout = 2s;

  // Lets time pass, and returns the effects of the next step.
  const std::vector<SupervisorEffect>& after(Duration time) {
    now_ += time;
    effects_ = core_.step(now_);
    return effects_;
  }
  const pb::AttemptReport& last_report() const { return std::get<ReportFinished>(effects_.back()).report; }

  void hear(pb::AttemptReport::Phase phase) {
    status_.mutable_report()->set_phase(phase);
    core_.on_status(kId, status_, now_);
    ASSERT_THAT(after(0s), are_effects<ReportStatus>());
  }

  void start(const std::string& cleanup = {}) {
    pb::KeeperStart order;
    order.mutable_launch()->set_attempt_id(raw(kId));
    order.mutable_launch()->mutable_spec()->set_cleanup(cleanup);
    status_.set_has_cleanup(!cleanup.empty());
    core_.start(order);
    ASSERT_THAT(after(0s), are_effects<SpawnKeeper>());
    hear(pb::AttemptReport::RUNNING);
  }

  // Closes the keeper's socket, and runs up to the first kill.
  void lose_keeper() {
    core_.on_link_closed(kId);
    ASSERT_THAT(after(0s), (are_effects<Unlink, ReadExitRecord>()));
    core_.on_exit_record(kId, {}, now_);
    ASSERT_THAT(after(0s), are_effects<KillProcesses>());
  }

  SupervisorCore core_{"n1", kKillTimeout};
  pb::KeeperStatus status_;
  std::vector<SupervisorEffect> effects_;
  TimePoint now_{1h};
};

TEST_F(SupervisorCoreTest, AKeeperThatReportsItsEndNeedsNoSweep) {
  start();
  EXPECT_EQ(core_.next_deadline(), kNever);
  hear(pb::AttemptReport::ENDED);
  EXPECT_TRUE(core_.is_active(kId));
  core_.on_link_closed(kId);
  EXPECT_THAT(after(0s), (are_effects<Unlink, ReportFinished>()));
  EXPECT_FALSE(last_report().has_failure());
  EXPECT_FALSE(core_.is_active(kId));
}

TEST_F(SupervisorCoreTest, AKeeperThatCannotBeForkedFailsTheAttempt) {
  start();
  core_.on_spawn_failed(kId, "cannot fork", now_);
  after(0s);
  EXPECT_EQ(last_report().failure().text(), "scored on n1 cannot fork");
}

TEST_F(SupervisorCoreTest, KillsUntilARoundFindsNothing) {
  start();
  lose_keeper();
  core_.on_killed(kId, "pid 42", now_);
  EXPECT_THAT(after(0s), are_effects<ReportStatus>());
  EXPECT_THAT(after(1ms), are_effects<KillProcesses>());
  core_.on_killed(kId, "", now_);
  after(0s);
  EXPECT_THAT(last_report().failure().text(), HasSubstr("the keeper on n1 died"));
  EXPECT_EQ(last_report().survivors(), "");
}

TEST_F(SupervisorCoreTest, NamesSurvivorsAtTheKillTimeoutAndStartsNoSecondKeeperBesideThem) {
  start("rm lock");
  lose_keeper();
  core_.on_killed(kId, "pid 42", now_ + kKillTimeout);
  after(kKillTimeout);
  EXPECT_EQ(last_report().survivors(), "pid 42");
  EXPECT_THAT(last_report().cleanup_failure(), HasSubstr("was lost with its keeper"));
}

TEST_F(SupervisorCoreTest, ASweepThatHangsEndsAtTheKillTimeoutAndItsLateResultIsIgnored) {
  start();
  lose_keeper();
  after(kKillTimeout);
  EXPECT_THAT(last_report().survivors(), HasSubstr("too stuck"));
  core_.on_killed(kId, "", now_);
  EXPECT_THAT(after(0s), IsEmpty());
}

TEST_F(SupervisorCoreTest, ASecondKeeperCleansUpButNoThird) {
  start("rm lock");
  lose_keeper();
  core_.on_killed(kId, "", now_);
  ASSERT_THAT(after(0s), are_effects<SpawnKeeper>());
  EXPECT_TRUE(std::get<SpawnKeeper>(effects_[0]).start.has_inherited_failure());
  lose_keeper();
  core_.on_killed(kId, "", now_);
  after(0s);
  EXPECT_THAT(last_report().cleanup_failure(), HasSubstr("was lost with its keeper"));
}

TEST_F(SupervisorCoreTest, SweepsAKeeperThatNeverFinishesKilling) {
  start();
  hear(pb::AttemptReport::KILLING);
  EXPECT_THAT(after(3 * kKillTimeout), IsEmpty());
  EXPECT_THAT(after(5s), (are_effects<Unlink, ReadExitRecord>()));
}

TEST_F(SupervisorCoreTest, AdoptsAKeeperThatAnswersAndSweepsOneThatDoesNot) {
  core_.adopt(kId, true, now_);
  EXPECT_TRUE(core_.is_adopting());
  hear(pb::AttemptReport::RUNNING);
  EXPECT_FALSE(core_.is_adopting());
  EXPECT_THAT(after(1min), IsEmpty());

  core_.adopt(AttemptId{8}, true, now_);
  EXPECT_THAT(after(5s), (are_effects<Unlink, ReadExitRecord>()));
}

TEST_F(SupervisorCoreTest, TheExitRecordOfAKeeperThatIsGoneIsItsLastReport) {
  core_.adopt(kId, false, now_);
  EXPECT_THAT(after(0s), (are_effects<Unlink, ReadExitRecord>()));
  pb::AttemptReport record;
  record.mutable_failure()->set_exit_code(42);
  core_.on_exit_record(kId, record, now_);
  after(0s);
  EXPECT_EQ(last_report().failure().exit_code(), 42);
  EXPECT_FALSE(core_.is_adopting());
}

TEST_F(SupervisorCoreTest, AfterAStallOneKeepersStatusSweepsNoOther) {
  const AttemptId other{8};
  core_.adopt(kId, true, now_);
  core_.adopt(other, true, now_);
  now_ += 1min;
  status_.mutable_report()->set_phase(pb::AttemptReport::RUNNING);
  for (const AttemptId attempt : {kId, other}) {
    core_.on_status(attempt, status_, now_);
    EXPECT_THAT(core_.take_effects(), are_effects<ReportStatus>());
  }
  EXPECT_THAT(after(0s), IsEmpty());
}

}  // namespace
}  // namespace sc
