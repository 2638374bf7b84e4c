// The hang and start-up timers, and the pace of the probe.
#include "scored/core/progress_core.hpp"

#include <gmock/gmock.h>

#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

using Step = ProgressCore::ProbeStep;

class Progress : public testing::Test {
 protected:
  Progress() {
    launch_.set_node("n1");
    add_row(launch_, {4, 2});
    spec().set_hang_timeout(Duration(8s).count());
  }

  pb::JobSpec& spec() { return *launch_.mutable_spec(); }
  ProgressCore start() {
    ProgressCore core(launch_, 4);
    core.set_running(true, at(0s));
    return core;
  }
  static TimePoint at(Duration time) { return TimePoint(1h) + time; }

 private:
  pb::Launch launch_;
};

TEST_F(Progress, TheFirstProgressMayTakeTheStartupTimeout) {
  spec().set_startup_timeout(Duration(1min).count());
  ProgressCore core = start();
  EXPECT_FALSE(core.report(at(59s)).startup_overdue());
  EXPECT_TRUE(core.report(at(60s)).startup_overdue());
  core.on_output(at(61s));
  EXPECT_FALSE(core.report(at(68s)).overdue());
  EXPECT_EQ(core.next_deadline(at(68s)), at(69s));
  EXPECT_TRUE(core.report(at(69s)).overdue());
}

TEST_F(Progress, TimeStandsStillWhileTheRanksAreHeld) {
  ProgressCore core = start();
  core.on_notice(0, "WATCHDOG=1", at(0s));
  core.set_running(false, at(7s));
  EXPECT_EQ(core.next_deadline(at(7s)), kNever);
  core.set_running(true, at(100s));
  EXPECT_FALSE(core.report(at(100s)).overdue());
  EXPECT_EQ(core.report(at(100s)).silent_rank(), "");
  EXPECT_TRUE(core.report(at(101s)).overdue());
}

TEST_F(Progress, OneRanksMessagesDoNotCoverForAnother) {
  ProgressCore core = start();
  core.on_notice(1, "STATUS=loading\nREADY=1\n", at(0s));
  EXPECT_FALSE(core.report(at(0s)).has_watchdog());
  core.on_notice(0, "WATCHDOG=1", at(7s));
  EXPECT_TRUE(core.report(at(8s)).has_watchdog());
  EXPECT_THAT(core.report(at(8s)).silent_rank(), testing::StartsWith("rank 5 on n1 sent no WATCHDOG=1"));
  core.on_notice(1, "STOPPING=1", at(8s));
  EXPECT_EQ(core.report(at(8s)).silent_rank(), "");
}

TEST_F(Progress, WithNotifyOutputDoesNotCountAndEveryRankMustSpeak) {
  spec().set_must_notify(true);
  ProgressCore core = start();
  core.on_output(at(1s));
  EXPECT_FALSE(core.report(at(1s)).seen());
  core.on_notice(0, "READY=1", at(2s));
  EXPECT_THAT(core.report(at(8s)).silent_rank(), testing::StartsWith("rank 5 on n1 sent no READY=1"));
  core.on_rank_exit(1, at(8s));
  EXPECT_EQ(core.report(at(8s)).silent_rank(), "");
}

TEST_F(Progress, RunsOneProbeAtATimeAndKillsOneThatHangs) {
  spec().set_probe("curl localhost");
  ProgressCore core = start();
  EXPECT_EQ(core.next_probe_step(at(0s)), Step::kStart);
  core.on_probe_exit("", at(1s));
  EXPECT_EQ(core.next_probe_step(at(2s)), Step::kNone);
  EXPECT_EQ(core.next_probe_step(at(3s)), Step::kStart);
  core.on_output(at(5s));
  core.on_notice(0, "WATCHDOG=1", at(5s));
  EXPECT_TRUE(core.report(at(9s)).overdue());
  EXPECT_EQ(core.next_probe_step(at(10s)), Step::kNone);
  EXPECT_EQ(core.next_probe_step(at(11s)), Step::kKill);
  core.on_probe_exit("was killed by SIGKILL", at(11s));
  EXPECT_THAT(core.report(at(11s)).probe_failure(), testing::StartsWith("did not end within"));
}

}  // namespace
}  // namespace sc
