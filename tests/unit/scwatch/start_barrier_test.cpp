// Tests how an attempt's nodes get their launches and meet in round 0, and what happens when one does not.
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using StartBarrier = VirtualCluster;

TEST_F(StartBarrier, ANodeThatNeverJoinsFailsTheAttemptAndIsNamed) {
  start(2);
  node("n2").mount_hangs = true;
  submit(spec(2, 0));
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 125);
  EXPECT_THAT(job().reason(), HasSubstr("n2 was not ready to start its ranks within 3.2 s"));
}

TEST_F(StartBarrier, TheNextAttemptAvoidsThatNode) {
  start(3);
  node("n1").mount_hangs = true;
  submit(spec(2, 1));
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n3", "n2"));
}

TEST_F(StartBarrier, ALaunchThatIsStillOnItsWayHasNoDeadline) {
  start(1);
  node("n1").backlog = kMiB;
  submit(spec(1, 1));
  run_for(10s);
  ASSERT_EQ(ranks_on("n1"), Ranks::kGone);
  node("n1").backlog = 0;
  node("n1").daemon->on_launch(node("n1").launches.at(0), now_);
  run_for(10ms);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
  EXPECT_EQ(job().restarts(), 0);
}

TEST_F(StartBarrier, AResumeThatWaitsForTheWatchersDiskIsNotTheNodesDelay) {
  start(1);
  node("n1").backlog = kMiB;
  submit(spec(1, 1));
  control(pb::Request::ControlJob::PAUSE);
  run_for(10ms);
  node("n1").backlog = 0;
  node("n1").daemon->on_launch(node("n1").launches.at(0), now_);
  disk_stalled_ = true;
  pb::Request resume;
  resume.mutable_control_job()->set_job(1);
  resume.mutable_control_job()->set_verb(pb::Request::ControlJob::RESUME);
  send(resume);
  run_for(10s);
  EXPECT_EQ(job().state(), pb::RUNNING);
  disk_stalled_ = false;
  run_until([&] { return ranks_on("n1") == Ranks::kRunning; });
  EXPECT_EQ(job().restarts(), 0);
}

TEST_F(StartBarrier, LaunchesWaitWhileTheConnectionHasMuchUnsent) {
  start(1);
  node("n1").backlog = 8 * kMiB;
  run_for(kTimeout);
  submit(spec(1, 1));
  EXPECT_TRUE(node("n1").launches.empty());
  node("n1").backlog = 0;
  run_until([&] { return ranks_on("n1") == Ranks::kRunning; });
}

TEST_F(StartBarrier, ARestartedWatcherTellsALateNodeTheSameNetworkPlan) {
  start(2);
  node("n2").backlog = kMiB;
  submit(spec(2, 1));
  const pb::Launch first = node("n2").launches.at(0);
  config_.nodes.front().addresses = {{"elsewhere.lan", kNodePort}};
  start_watcher();
  run_until([&] { return node("n2").launches.size() == 2; });
  EXPECT_EQ(first.master_host(), "n1.lan");
  EXPECT_EQ(node("n2").launches.back().SerializeAsString(), first.SerializeAsString());
}

TEST_F(StartBarrier, AJobStartsAtOnceAfterScoredHasReloaded) {
  start(1);
  kill_daemon(node("n1"));
  // The watcher begins to suspect it.
  run_for(kTimeout * 5 / 8);
  pb::Request request;
  *request.mutable_submit() = spec(1, 1);
  send(request);
  start_daemon(node("n1"));
  EXPECT_LT(run_until([&] { return ranks_on("n1") == Ranks::kRunning; }), config_.watch.heartbeat / 2);
}

TEST_F(StartBarrier, ANodeThatCameBackJustBeforeItsFenceCommandGetsNoJobUntilItAnswersAgain) {
  config_.watch.fence_command = {"power-off"};
  start(1);
  submit(spec(1, 1));
  node("n1").set_cable(false);
  run_until([&] { return !commands_.empty(); });
  node("n1").set_cable(true);
  run_until([&] { return node_view("n1").state() == pb::UP && job().state() == pb::QUEUED; });
  node("n1").set_cable(false);
  finish_command(0);
  run_for(kTimeout * 2);
  EXPECT_EQ(job().attempts_size(), 1);
  reboot(node("n1"));
  node("n1").set_cable(true);
  run_until_attempt(2);
}

}  // namespace
}  // namespace sc::test
