// Tests what becomes of a job after each kind of failure of a rank, a node or the watcher.
#include "libcomm/auth/identity.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Recovery = VirtualCluster;

TEST_F(Recovery, AFailedRankRestartsTheJobUntilNoRestartIsLeft) {
  start(2);
  submit(spec(2, 1));
  exit_ranks("n2", 3);
  run_until_attempt(2);
  exit_ranks("n1", 4);
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 4);
  EXPECT_THAT(job().reason(), HasSubstr("rank 0 on n1 exited with status 4"));
}

TEST_F(Recovery, ABarrierWhosePartCanNoLongerComeRestartsTheJobOnlyIfARankWaitsInIt) {
  start(2);
  submit(spec(2, 1));
  auto& [attempt, keeper] = *node("n2").keepers.begin();
  exit_ranks("n1", 0);
  run_for(1s);
  kill_daemon(node("n1"));
  start_watcher();
  run_for(kTimeout);
  pb::FromNode repeated;
  repeated.mutable_exchange()->set_attempt_id(raw(attempt));
  repeated.mutable_exchange()->set_round(1);
  repeated.mutable_exchange()->add_parts("n2's part");
  watcher_->on_message(node("n2").peer.value(), repeated.SerializeAsString(), time());
  run_for(2 * kPatience);
  ASSERT_EQ(job().state(), pb::RUNNING) << log_;

  keeper.core.join_round(now_);
  EXPECT_GE(run_until([&] { return job().state() != pb::RUNNING; }), kPatience);
  EXPECT_THAT(log_, HasSubstr("the ranks on n1 have ended, and their part of a barrier"));
  start_daemon(node("n1"));
  run_until_attempt(2);
}

TEST_F(Recovery, TheFirstRestartIsImmediateLaterOnesBackOffAndAStableRunResetsThat) {
  start(1);
  submit(spec(1, 100));
  const auto time_a_restart = [&] {
    const int before = node("n1").keepers_started;
    exit_ranks("n1", 1);
    const Duration took = run_until([&] { return node("n1").keepers_started > before; });
    run_for(10ms);
    return took;
  };
  EXPECT_LT(time_a_restart(), 10ms);
  EXPECT_GE(time_a_restart(), 100ms);
  for (int i = 0; i < 6; ++i) time_a_restart();
  EXPECT_THAT(time_a_restart(), AllOf(testing::Ge(5s), testing::Le(10s + 10ms)));
  run_for(31s);
  EXPECT_LT(time_a_restart(), 10ms);
}

TEST_F(Recovery, EachKindOfLossHasItsCause) {
  start(5);
  node("n1").set_cable(false);
  node("n2").hung = true;
  kill_daemon(node("n3"));
  run_for(kTimeout * 7 / 8 - 1ms);
  EXPECT_THAT(log_, testing::Not(HasSubstr("was lost")));
  run_for(kTimeout / 8 + 2ms);
  EXPECT_EQ(node_view("n1").cause(), pb::UNREACHABLE);
  EXPECT_EQ(node_view("n2").cause(), pb::DAEMON_HUNG);
  EXPECT_EQ(node_view("n3").cause(), pb::DAEMON_EXITED);
  EXPECT_EQ(node_view("n4").state(), pb::UP);
}

TEST_F(Recovery, TheNicTellsAHungDaemonFromOneWhoseHeartbeatsDoNotArrive) {
  start(5);
  node("n1").probe_result = ProbeResult::kPulseRead;
  node("n2").probe_result = ProbeResult::kPulseMoved;
  node("n1").hung = node("n2").hung = true;
  run_for(kTimeout * 2);
  EXPECT_EQ(node_view("n1").cause(), pb::DAEMON_HUNG);
  EXPECT_THAT(node_view("n1").reason(), HasSubstr("NIC"));
  EXPECT_EQ(node_view("n2").cause(), pb::UNREACHABLE);
}

TEST_F(Recovery, ALostNodesPlaceIsTakenByASpareAndItsRanksAreKilledUnthawed) {
  start(4, 1);
  submit(spec(3, 1));
  node("n2").set_cable(false);
  EXPECT_LE(run_until([&] { return ranks_on("n4") == Ranks::kRunning; }), kTimeout + 10ms);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n4", "n3"));
  EXPECT_EQ(ranks_on("n2"), Ranks::kFrozen);
  node("n2").set_cable(true);
  run_until([&] { return node("n2").keepers.empty(); });
}

TEST_F(Recovery, AJobsOwnPatienceComesBeforeTheSpare) {
  start(3, 1);
  pb::JobSpec patient = spec(2, 1);
  patient.set_patience(Duration(5s).count());
  submit(patient);
  node("n2").set_cable(false);
  run_until_state(pb::PAUSED);
  EXPECT_GE(run_until([&] { return job().restarts() == 1; }), 5s);
}

TEST_F(Recovery, OneSpareMovesOneJobAndTheOtherKeepsItsRanks) {
  start(4, 1);
  config_.nodes.back().slots = 1;
  start_watcher();
  run_for(50ms);
  pb::JobSpec small = spec(2, 1);
  small.set_ranks_per_node(1);
  small.add_node_list("n1");
  small.add_node_list("n2");
  submit(small);
  submit(small);
  node("n2").set_cable(false);
  run_until_attempt(2);
  EXPECT_EQ(job(2).state(), pb::PAUSED);
}

TEST_F(Recovery, WithNowhereToGoTheJobPausesAndResumesTheSameAttempt) {
  start(3);
  submit(spec(3, 1));
  node("n3").set_cable(false);
  run_for(kPatience);
  EXPECT_EQ(ranks_on("n1"), Ranks::kFrozen);
  node("n3").set_cable(true);
  run_until([&] { return ranks_on("n1") == Ranks::kRunning && ranks_on("n3") == Ranks::kRunning; });
  EXPECT_EQ(job().restarts(), 0);
  EXPECT_EQ(node("n3").keepers_started, 1);
}

TEST_F(Recovery, PastThePatienceTheJobQueuesForNodesAndSaysSo) {
  start(3);
  submit(spec(3, 1));
  node("n3").set_cable(false);
  run_until_state(pb::QUEUED);
  EXPECT_THAT(job().reason(), HasSubstr("n3 is lost (unreachable)"));
  node("n3").set_cable(true);
  run_until_attempt(2);
}

TEST_F(Recovery, AJobWithoutRestartsNeedsNoWatcherAndItsStopMayBeUnconfirmed) {
  start(3);
  submit(spec(2, 0));
  watcher_.reset();
  run_for(kTimeout * 10);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
  node("n2").set_cable(false);
  start_watcher();
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 125);
  EXPECT_THAT(job().reason(), HasSubstr("unconfirmed on n2"));
}

TEST_F(Recovery, ALossIsTheCauseWhenOtherRanksFailOfIt) {
  start(3);
  submit(spec(3, 0));
  node("n3").set_cable(false);
  run_for(5ms);
  exit_ranks("n1", 1);
  run_until_state(pb::FAILED);
  EXPECT_THAT(job().reason(), AllOf(StartsWith("n3 was lost"), HasSubstr("rank 0 on n1")));
  EXPECT_EQ(job().exit_code(), 125);
}

TEST_F(Recovery, ADeadDaemonWhoseRanksRanOnIsNotBlamedForARanksExit) {
  start(2);
  submit(spec(2, 0));
  kill_daemon(node("n2"));
  exit_ranks("n1", 7);
  run_for(kPatience / 2);
  start_daemon(node("n2"));
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 7);
}

TEST_F(Recovery, TheRankThatFailedFirstGivesTheExitCodeWhicheverReportCameFirst) {
  start(2);
  submit(spec(2, 0));
  node("n2").speaks = false;
  exit_ranks("n2", 9);
  run_for(20ms);
  exit_ranks("n1", 1);
  run_until_state(pb::STOPPING);
  node("n2").speaks = true;
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 9);
}

TEST_F(Recovery, OnePathFailingIsReportedAndLosesNoNode) {
  start(1);
  pb::Heartbeat copy = node("n1").sent.back();
  copy.set_path("head-ib:9990");
  const PeerId second = connect(node_identity("n1"));
  deliver(second, copy);
  run_for(kTimeout * 2);
  EXPECT_THAT(log_, HasSubstr("path to the watcher at head-ib:9990 over tcp has been silent"));
  EXPECT_EQ(node_view("n1").state(), pb::UP);
  EXPECT_FALSE(node_view("n1").paths(1).up());
  deliver(second, copy);
  EXPECT_TRUE(node_view("n1").paths(1).up());
}

TEST_F(Recovery, ADaemonThatIsStoppedCleanlyIsAbsentAndItsJobMoves) {
  config_.watch.revive_command = {"revive"};
  start(3, 1);
  submit(spec(2, 1));
  node("n2").daemon->on_stop_request(now_);
  run_until_attempt(2);
  run_for(kPatience);
  EXPECT_EQ(node_view("n2").state(), pb::ABSENT);
  EXPECT_TRUE(commands_.empty());
}

TEST_F(Recovery, ARestartWaitsForTheFenceCommandToSucceed) {
  config_.watch.fence_command = {"power-off", "{node}", "{host}"};
  start(3, 1);
  submit(spec(2, 1));
  node("n2").set_cable(false);
  run_for(kPatience);
  ASSERT_EQ(commands_.size(), 1);
  EXPECT_THAT(commands_[0].words, ElementsAre("power-off", "n2", "n2.lan"));
  finish_command(0, fail("no BMC"));
  run_until([&] { return commands_.size() == 2; });
  EXPECT_THAT(job().reason(), HasSubstr("waiting for fence_command"));
  finish_command(1);
  run_until_attempt(2);
}

TEST_F(Recovery, ANodeTakesNoWorkWhileItIsBeingFenced) {
  config_.watch.fence_command = {"power-cycle"};
  start(2, 1);
  submit(spec(1, 1));
  node("n1").set_cable(false);
  run_until([&] { return !commands_.empty(); });
  node("n1").set_cable(true);
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2"));
}

TEST_F(Recovery, ALostNodeIsRevivedUpToTheRetriesAndThenGivenUpOn) {
  config_.watch.revive_command = {"revive", "{node}"};
  config_.watch.give_up_action = {"page", "{node}"};
  config_.watch.retries = 2;
  start(3);
  kill_daemon(node("n1"));
  for (std::size_t count = 1; count <= 3; ++count) {
    run_until([&] { return commands_.size() == count; });
    finish_command(count - 1);
  }
  run_for(20s);
  ASSERT_EQ(commands_.size(), 3);
  EXPECT_THAT(commands_[1].words, ElementsAre("revive", "n1"));
  EXPECT_THAT(commands_[2].words, ElementsAre("page", "n1"));
}

TEST_F(Recovery, AJobThatFinishedInTimeDuringAnOutageIsDone) {
  start(1);
  pb::JobSpec limited = spec(1, 0);
  limited.set_time_limit(Duration(1s).count());
  submit(limited);
  watcher_.reset();
  exit_ranks("n1", 0);
  run_for(2s);
  start_watcher();
  run_until_state(pb::DONE);
}

TEST_F(Recovery, TimeFrozenDuringAnOutageDoesNotCountAgainstTheLimit) {
  start(2, 1);
  pb::JobSpec limited = spec(1, 1);
  limited.set_time_limit(Duration(10s).count());
  submit(limited);
  run_for(4s);
  watcher_.reset();
  run_for(20s);
  start_watcher();
  EXPECT_THAT(run_until([&] { return job().state() == pb::STOPPING; }),
              AllOf(testing::Gt(5400ms), testing::Le(6s)));
}

TEST_F(Recovery, ARestartAvoidsANodeWhoseRuntimeFailed) {
  start(3, 1);
  submit(spec(2, 1));
  node("n1").keepers.begin()->second.core.abandon("the disk is full", 0s, now_);
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n3", "n2"));
}

}  // namespace
}  // namespace sc::test
