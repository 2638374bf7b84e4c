// Each test plays one interleaving that would break a promise if a rule of the lease were missing. The
// architecture page lists these traps. VirtualCluster itself fails a test in which two attempts overlap.
#include <algorithm>

#include "libcomm/auth/identity.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
class LeaseTraps : public VirtualCluster {
 protected:
  // The spare makes a job on all the nodes leased, and yet gives it nowhere to run.
  void start_with_absent_spare(int count) {
    config_.nodes.push_back({"spare", {{"spare.lan", kNodePort}}, 2, true});
    start(count);
  }
};

bool grants_any(const pb::Answer& answer) {
  return std::ranges::any_of(answer.assignments(), &pb::Assignment::granted);
}

TEST_F(LeaseTraps, AHeartbeatDuringTheCommitOfTheNextAttemptGetsNoGrant) {
  start(2, 1);
  submit(spec(1, 1));
  node("n1").ranks_ignore_stop = true;
  node("n1").set_cable(false);
  disk_stalled_ = true;
  run_until([&] { return nodes_of_job() == Words{"n2"}; });

  // The committed list still says "run" for the old attempt.
  node("n1").set_cable(true);
  run_for(kTimeout);
  ASSERT_EQ(node_view("n1").state(), pb::UP);
  ASSERT_EQ(node("n1").answers.back().assignments_size(), 1);
  EXPECT_FALSE(grants_any(node("n1").answers.back()));
  EXPECT_EQ(ranks_on("n1"), Ranks::kFrozen);

  node("n1").set_cable(false);
  disk_stalled_ = false;
  run_until_attempt(2);
}

TEST_F(LeaseTraps, ANodeThatSpeaksButDoesNotHearIsLostAndGetsNoGrant) {
  start(3, 1);
  submit(spec(2, 1));
  node("n2").hears = false;
  run_until([&] { return node_view("n2").state() == pb::LOST; });
  run_for(kTimeout / 4);
  EXPECT_EQ(node_view("n2").cause(), pb::UNREACHABLE);
  EXPECT_THAT(node_view("n2").reason(), HasSubstr("no answer reached it"));
  ASSERT_EQ(node("n2").answers.back().assignments_size(), 1);
  EXPECT_FALSE(grants_any(node("n2").answers.back()));
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
}

TEST_F(LeaseTraps, AQuarantinedNodeGetsNoGrant) {
  start(2, 1);
  pb::JobSpec small = spec(1, 1);
  small.set_ranks_per_node(1);
  submit(small);
  submit(small);
  node("n1").ranks_unkillable = true;
  control(pb::Request::ControlJob::KILL, 2);
  run_until([&] { return node_view("n1").state() == pb::QUARANTINED; });
  EXPECT_THAT(node_view("n1").reason(), HasSubstr("pid 42"));
  EXPECT_FALSE(grants_any(node("n1").answers.back()));
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2"));
}

TEST_F(LeaseTraps, AnOldEmptyReportIsNoProofThatTheRanksAreGone) {
  start(2);
  submit(spec(2, 1));
  // n2 says nothing more, so that what comes late on a second path is the newest that the watcher has.
  pb::Heartbeat empty = node("n2").sent.back();
  empty.clear_attempts();
  empty.set_stamp(empty.stamp() + 1);
  empty.set_path("second");
  node("n2").set_cable(false);
  exit_ranks("n1", 1);
  run_until_state(pb::STOPPING);
  deliver(connect(node_identity("n2")), empty);
  run_for(kTimeout / 4);
  EXPECT_EQ(job().state(), pb::STOPPING);
  EXPECT_EQ(ranks_on("n2"), Ranks::kRunning);
}

// attempt_files_test.cpp tests, with real files, that the keeper inherits the lock.
TEST_F(LeaseTraps, ASuccessorAdoptsTheKeeperAndStartsNoSecond) {
  start_with_absent_spare(1);
  pb::Request request;
  *request.mutable_submit() = spec(1, 1);
  send(request);
  run_until([&] { return node("n1").keepers_started == 1; });
  kill_daemon(node("n1"));
  start_daemon(node("n1"));
  run_for(kTimeout * 2);
  ASSERT_EQ(node("n1").launches.size(), 1);
  EXPECT_EQ(node("n1").keepers_started, 1);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
  EXPECT_EQ(job().restarts(), 0);
}

TEST_F(LeaseTraps, ASecondClaimToANameIsRefusedUntilTheFirstIsFenced) {
  start_with_absent_spare(1);
  submit(spec(1, 1));
  VirtualNode& twin = add_host("n1");
  run_for(kTimeout * 3);
  EXPECT_THAT(twin.answers.back().refusal(), HasSubstr("another scored"));
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);

  node("n1").set_cable(false);
  EXPECT_GE(run_until([&] { return twin.answers.back().refusal().empty(); }), kTimeout * 7 / 8);
  run_until_attempt(2);
  EXPECT_EQ(twin.keepers_started, 1);
}

TEST_F(LeaseTraps, ASecondClaimIsRefusedThoughItIsTheFirstMessageAfterAStall) {
  start_with_absent_spare(1);
  submit(spec(1, 1));
  pb::Heartbeat claim = node("n1").sent.back();
  claim.set_boot_id("another host");
  watcher_stalled_ = true;
  node("n1").set_cable(false);
  run_for(kTimeout * 3);
  watcher_stalled_ = false;
  deliver(connect("node/n1"), claim);
  node("n1").set_cable(true);
  run_for(kTimeout * 3);
  EXPECT_THAT(log_, HasSubstr("another scored"));
  EXPECT_EQ(job().attempts_size(), 1);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
}

TEST_F(LeaseTraps, ARebootedNodeDoesNotStartTheSameAttemptAgain) {
  start(2);
  submit(spec(2, 0));
  const auto launch = std::ranges::find_if(node("n2").answers, grants_any);
  pb::Answer replayed = *launch;
  reboot(node("n2"));
  run_for(5ms);
  // Even a watcher that had not noticed the reboot could not make the node start the attempt.
  replayed.set_daemon_id(node("n2").sent.back().daemon_id());
  node("n2").daemon->on_answer(replayed, now_);
  run_until_state(pb::FAILED);
  EXPECT_EQ(node("n2").keepers_started, 1);
  EXPECT_THAT(job().reason(), HasSubstr("n2 rebooted"));
}

TEST_F(LeaseTraps, AnExitRecordIsKeptUntilTheWatcherHasStoredIt) {
  start(1);
  submit(spec(1, 0));
  disk_stalled_ = true;
  exit_ranks("n1", 7);
  run_until_state(pb::FAILED);
  run_for(kTimeout);
  kill_daemon(node("n1"));
  start_daemon(node("n1"));
  disk_stalled_ = false;
  start_watcher();
  ASSERT_EQ(job().state(), pb::RUNNING);
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 7);
  run_until([&] { return node("n1").keepers.empty(); });
}

TEST_F(LeaseTraps, ANodeWithRanksRefusesAForeignStoreAndSaysHowToReset) {
  start(2);
  submit(spec(1, 0));
  const std::uint64_t first_attempt = job().attempts().rbegin()->id();
  store_ = {};
  start_watcher();
  run_for(kTimeout);
  EXPECT_EQ(node_view("n1").state(), pb::QUARANTINED);
  EXPECT_THAT(node_view("n1").reason(), HasSubstr("SIGTERM"));
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);

  // The new store's job 1 is another attempt, and goes to the node that held nothing.
  submit(spec(1, 0));
  EXPECT_NE(job().attempts().rbegin()->id(), first_attempt);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2"));

  node("n1").daemon->on_stop_request(now_);
  run_until([&] { return !node("n1").daemon; });
  start_daemon(node("n1"));
  run_until([&] { return node_view("n1").state() == pb::UP; });
}

TEST_F(LeaseTraps, AnExitCodeWaitsForTheRightStoreToBePutBack) {
  start(1);
  submit(spec(1, 0));
  const pb::Batch right_store = std::exchange(store_, {});
  start_watcher();
  exit_ranks("n1", 42);
  run_for(kTimeout);
  EXPECT_EQ(node_view("n1").state(), pb::QUARANTINED);

  store_ = right_store;
  start_watcher();
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 42);
}

TEST_F(LeaseTraps, ANodeWithRanksRefusesARestoredStoreEvenOnceItsVersionHasCaughtUp) {
  start(2);
  const pb::Batch backup = store_;
  submit(spec(1, 0));
  const std::uint64_t version = store_.cluster().version();
  store_ = backup;
  node("n1").set_cable(false);
  start_watcher();
  for (int drains = 0; drains < 10; ++drains) {
    pb::Request request;
    request.mutable_drain()->add_nodes("n2");
    ask(request);
  }
  ASSERT_GT(store_.cluster().version(), version);
  node("n1").set_cable(true);
  run_for(kTimeout);
  EXPECT_THAT(node_view("n1").reason(), HasSubstr("older than"));
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
}

TEST_F(LeaseTraps, ATimeoutLoweredAcrossTwoQuickRestartsStillFencesTheLongLease) {
  config_.watch.timeout = 10s;
  start(2, 1);
  submit(spec(1, 1));
  node("n1").set_cable(false);
  config_.watch.timeout = kTimeout;
  start_watcher();
  run_for(100ms);
  EXPECT_EQ(Duration(store_.cluster().timeout()), 10s);
  start_watcher();
  run_until_attempt(2);
  EXPECT_EQ(Duration(store_.cluster().timeout()), kTimeout);
}

TEST_F(LeaseTraps, ARaisedTimeoutLengthensNoLeaseBeforeItIsStored) {
  start_with_absent_spare(1);
  submit(spec(1, 1));
  config_.watch.timeout = 10s;
  disk_stalled_ = true;
  start_watcher();
  run_for(kTimeout * 2);
  EXPECT_EQ(Duration(node("n1").answers.back().lease()), kTimeout * 3 / 4);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning) << "a stalled disk must not cost a lease";
  disk_stalled_ = false;
  run_for(kTimeout);
  EXPECT_EQ(Duration(node("n1").answers.back().lease()), 7500ms);
}

TEST_F(LeaseTraps, AStalledWatcherGivesTheNodesTheTimeBack) {
  start(3, 1);
  submit(spec(2, 1));
  watcher_stalled_ = true;
  run_for(kTimeout * 10);
  EXPECT_EQ(ranks_on("n1"), Ranks::kFrozen);
  // The watcher looks at its timers before its sockets, and n2 is slow to find it again.
  watcher_stalled_ = false;
  node("n2").set_cable(false);
  status();
  run_for(kTimeout / 2);
  node("n2").set_cable(true);
  run_for(kTimeout * 2);
  EXPECT_THAT(log_, testing::Not(HasSubstr("was lost")));
  EXPECT_THAT(log_, HasSubstr("this watcher did not run for"));
  EXPECT_EQ(ranks_on("n2"), Ranks::kRunning);
}

TEST_F(LeaseTraps, AWatcherThatLosesMostNodesAtOnceFencesNoneAndWaitsTenTimesThePatience) {
  config_.watch.fence_command = {"power-off", "{node}"};
  start(3, 1);
  submit(spec(1, 1));
  node("n1").set_cable(false);
  run_for(kTimeout / 8);
  node("n2").set_cable(false);
  run_for(kPatience * 9);
  start_watcher();
  run_for(kPatience * 9);
  EXPECT_EQ(job().state(), pb::PAUSED);
  EXPECT_TRUE(commands_.empty());

  for (auto& each : nodes_) each.set_cable(true);
  run_until_state(pb::RUNNING);
  EXPECT_EQ(job().restarts(), 0);
  EXPECT_TRUE(commands_.empty());
}

TEST_F(LeaseTraps, TheWatchersDoubtEnds) {
  start(3, 1);
  submit(spec(1, 1));
  node("n1").set_cable(false);
  node("n2").set_cable(false);
  EXPECT_GE(run_until([&] { return job().restarts() == 1; }), kPatience * 10);
}

TEST_F(LeaseTraps, ARepeatedSubmitMakesNoSecondJobEvenAcrossARestart) {
  start(2);
  pb::Request request;
  request.set_id(777);
  *request.mutable_submit() = spec(1, 0);
  EXPECT_EQ(ask(request).job().id(), 1);
  EXPECT_EQ(ask(request).job().id(), 1);
  run_for(10ms);
  exit_ranks("n1", 0);
  run_until_state(pb::DONE);
  run_for(10ms);
  start_watcher();
  EXPECT_EQ(ask(request).job().id(), 1);
  EXPECT_EQ(status().jobs_size(), 1);
}

TEST_F(LeaseTraps, AJobsClockStopsWhileItIsPaused) {
  start(1);
  pb::JobSpec limited = spec(1, 0);
  limited.set_time_limit(Duration(1s).count());
  submit(limited);
  run_for(400ms);
  control(pb::Request::ControlJob::PAUSE);
  run_for(5s);
  ASSERT_EQ(job().state(), pb::PAUSED);
  control(pb::Request::ControlJob::RESUME);
  const Duration rest = run_until([&] { return job().state() == pb::STOPPING; });
  EXPECT_GT(rest, 550ms);
  EXPECT_LT(rest, 600ms);
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 124);
}

}  // namespace
}  // namespace sc::test
