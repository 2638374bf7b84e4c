// Tests each rule of the watcher's leases on its own, with one node and one attempt.
#include "scwatch/core/leases/leases.hpp"

#include <gtest/gtest.h>

namespace sc::test {
namespace {

class LeaseRules : public testing::Test {
 protected:
  static constexpr Duration kTimeout = 4s;
  static constexpr AttemptId kAttempt{7};

  LeaseRules() {
    config_.nodes.push_back({"n1", {{"n1", kNodePort}}});
    config_.watch.timeout = kTimeout;
    attempt_.set_id(raw(kAttempt));
    attempt_.set_leased(true);
    attempt_.add_plan()->set_node("n1");
    attempt_.mutable_plan(0)->set_boot_id("first");
    start_watcher();
    commit();
    hear();
    leases_->open(attempt_);
  }

  void start_watcher() {
    context_.emplace(config_, stored_, 1, Now{now_});
    nodes_.emplace(*context_, stored_);
    leases_.emplace(*context_, *nodes_);
  }

  void commit() {
    context_->journal.commit_if_due([](const Journal::Marks&, pb::Batch&) {});
    stored_ = context_->journal.finish_commit();
  }

  void pass(Duration time) {
    now_ += time;
    context_->agenda.advance({now_});
  }

  // Delivers a heartbeat that closes a round trip.
  void hear(const std::string& boot_id = "first") {
    pb::Heartbeat heartbeat;
    heartbeat.set_boot_id(boot_id);
    heartbeat.set_seen_run(context_->run_id);
    heartbeat.set_seen_stamp(to_stamp(now_));
    if (!node().is_held_by(heartbeat)) node().take_new_daemon(heartbeat);
    leases_->on_heartbeat(node());
    node().take_presence(heartbeat);
  }

  void lose_node() {
    for (int half = 0; half < 2; ++half) {
      pass(kTimeout / 2);
      node().check_silence();
    }
    ASSERT_TRUE(node().health().is_lost());
  }

  Node& node() { return nodes_->at("n1"); }
  bool grant() { return leases_->grant(kAttempt, 0); }
  Duration until_fenced() const { return leases_->fenced_at(kAttempt, 0) - now_; }

  Config config_;
  pb::Batch stored_;
  TimePoint now_{1h};
  pb::Attempt attempt_;
  std::optional<Context> context_;
  std::optional<Nodes> nodes_;
  std::optional<Leases> leases_;
};

TEST_F(LeaseRules, TheFenceFallsATimeoutAfterTheGrantedHeartbeatWasHeard) {
  EXPECT_TRUE(leases_->is_fenced(kAttempt, 0)) << "nothing has been granted yet";
  pass(1s);
  ASSERT_TRUE(grant());
  EXPECT_EQ(leases_->grant_length(node()), 3s);
  EXPECT_EQ(until_fenced(), 3s);
  pass(3s - 1ns);
  EXPECT_EQ(leases_->rows_that_may_run(attempt_), std::vector{0});
  pass(1ns);
  EXPECT_TRUE(leases_->rows_that_may_run(attempt_).empty());
}

TEST_F(LeaseRules, AClosedAttemptGetsNoGrant) {
  leases_->close(kAttempt);
  EXPECT_FALSE(grant());
}

TEST_F(LeaseRules, ALostNodeGetsNoGrantUntilItIsBack) {
  lose_node();
  leases_->on_heartbeat(node());
  EXPECT_FALSE(grant());
  hear();
  EXPECT_TRUE(grant());
}

TEST_F(LeaseRules, AQuarantinedNodeGetsNoGrantAndItsStuckRowNeverDoesAgain) {
  node().quarantine_for_survivors({});
  EXPECT_FALSE(grant());
  node().undrain("an admin");
  EXPECT_TRUE(grant());
  leases_->withhold(kAttempt, 0);
  EXPECT_FALSE(grant());
}

TEST_F(LeaseRules, OnlyItsNodesWordEndsAnAttemptThatIsNotLeased) {
  attempt_.set_leased(false);
  pass(1h);
  EXPECT_EQ(leases_->rows_that_may_run(attempt_), std::vector{0});
  attempt_.mutable_plan(0)->set_gone(true);
  EXPECT_TRUE(leases_->rows_that_may_run(attempt_).empty());
}

TEST_F(LeaseRules, AReportCountsOnlyFromTheStopsVersionOfThisStore) {
  pb::Heartbeat heartbeat;
  heartbeat.set_applied_version(5);
  EXPECT_FALSE(leases_->has_applied(heartbeat, 5));
  heartbeat.set_store_id(stored_.cluster().store_id());
  EXPECT_TRUE(leases_->has_applied(heartbeat, 5));
  EXPECT_FALSE(leases_->has_applied(heartbeat, 6));
}

TEST_F(LeaseRules, AnotherBootWaitsForTheNameAndGetsNothingOfTheOldAttempt) {
  EXPECT_TRUE(leases_->may_claim_name(node(), "first"));
  pass(kTimeout - 1ns);
  EXPECT_FALSE(leases_->may_claim_name(node(), "second"));
  pass(1ns);
  EXPECT_TRUE(leases_->may_claim_name(node(), "second"));
  hear("second");
  EXPECT_FALSE(leases_->is_on_same_boot(kAttempt, 0));
  EXPECT_FALSE(grant());
}

TEST_F(LeaseRules, ALowerTimeoutIsStoredOnlyWhenTheOldGrantsHaveRunOut) {
  config_.watch.timeout = 1s;
  for (int restart = 0; restart < 2; ++restart) {
    start_watcher();
    leases_->inherit(attempt_);
    EXPECT_EQ(until_fenced(), kTimeout);
    EXPECT_EQ(leases_->grant_length(node()), 750ms);
    pass(kTimeout - 1ns);
    leases_->lower_stored_timeout();
    commit();
  }
  pass(1ns);
  leases_->lower_stored_timeout();
  commit();
  EXPECT_EQ(Duration(stored_.cluster().timeout()), 1s);
}

TEST_F(LeaseRules, AHigherTimeoutIsUsedOnlyOnceItIsStored) {
  config_.watch.timeout = 8s;
  start_watcher();
  EXPECT_EQ(leases_->grant_length(node()), 3s);
  commit();
  EXPECT_EQ(leases_->grant_length(node()), 6s);
}

TEST_F(LeaseRules, AStallMovesNoFenceAndFreesNoName) {
  ASSERT_TRUE(grant());
  pass(10s);
  EXPECT_EQ(leases_->on_stall(10s), 7s);
  EXPECT_TRUE(leases_->is_fenced(kAttempt, 0));
  EXPECT_FALSE(leases_->may_claim_name(node(), "second"));
}

TEST_F(LeaseRules, AGrantUndoesTheSuccessOfTheFenceCommand) {
  config_.watch.fence_command = {"power-off"};
  start_watcher();
  leases_->inherit(attempt_);
  hear();
  EXPECT_FALSE(leases_->needs_fence_command(kAttempt, 0));
  lose_node();
  EXPECT_TRUE(leases_->needs_fence_command(kAttempt, 0));
  leases_->on_fence_command_succeeded(node());
  EXPECT_FALSE(leases_->needs_fence_command(kAttempt, 0));
  hear();
  ASSERT_TRUE(grant());
  lose_node();
  EXPECT_TRUE(leases_->needs_fence_command(kAttempt, 0));
}

}  // namespace
}  // namespace sc::test
