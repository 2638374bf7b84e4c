// What scored does by itself. Its dealings with the watcher are tested in tests/unit/scwatch.
#include "scored/core/node_core.hpp"

#include <algorithm>

#include <gmock/gmock.h>

#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

using namespace node_effect;

class NodeCoreTest : public testing::Test {
 protected:
  // Delivers an answer that grants this one attempt, and then its launch.
  void list(std::uint64_t version, std::uint64_t attempt, pb::Wanted wanted) {
    pb::Answer answer;
    answer.set_run(1);
    answer.set_echo(to_stamp(now_));
    answer.set_lease(Duration(750ms).count());
    answer.set_heartbeat(Duration(1min).count());
    answer.set_version(version);
    answer.set_order(order_);
    pb::Assignment& assignment = *answer.add_assignments();
    assignment.set_attempt_id(attempt);
    assignment.set_wanted(wanted);
    assignment.set_granted(true);
    assignment.add_neighbors()->set_node("n2");
    core_.on_answer(answer, now_);
    launch(attempt);
  }

  void launch(std::uint64_t attempt) {
    pb::Launch message;
    message.set_attempt_id(attempt);
    add_row(message, {0, 1});
    message.set_leased(true);
    core_.on_launch(message, now_);
  }

  // Lets time pass, and returns whether the next step has such an effect.
  template <typename Effect>
  bool does(Duration later = {}) {
    now_ += later;
    return std::ranges::any_of(core_.step(now_),
                               [](const NodeEffect& effect) { return std::holds_alternative<Effect>(effect); });
  }

  NodeCore core_{{"n1", {}, 1min, 1s}};
  TimePoint now_{1h};
  pb::Answer::Order order_ = pb::Answer::NO_ORDER;
};

TEST_F(NodeCoreTest, EnforcesTheLeaseAndTheStopOnAKeeperThatDoesNothing) {
  list(1, 10, pb::WANT_RUN);
  ASSERT_TRUE(does<StartKeeper>());
  EXPECT_EQ(core_.next_deadline(), now_ + 750ms);
  EXPECT_TRUE(does<FreezeRanks>(750ms));
  list(2, 10, pb::WANT_KILL);
  EXPECT_FALSE(does<Sweep>(2s));
  EXPECT_TRUE(does<Sweep>(1s));
}

TEST_F(NodeCoreTest, BeatsSeldomOnlyWhileItHoldsNoAttempt) {
  pb::Answer answer;
  answer.set_run(1);
  answer.set_echo(to_stamp(now_));
  answer.set_heartbeat(Duration(100ms).count());
  answer.set_idle_heartbeat(Duration(1s).count());
  core_.on_answer(answer, now_);
  ASSERT_TRUE(does<SendHeartbeat>());
  EXPECT_FALSE(does<SendHeartbeat>(900ms));
  EXPECT_TRUE(does<SendHeartbeat>(100ms));
  EXPECT_FALSE(does<SendHeartbeat>(500ms));

  // The lease of a new attempt must not wait for the rest of the long pause.
  answer.add_assignments()->set_attempt_id(10);
  core_.on_answer(answer, now_);
  EXPECT_TRUE(does<SendHeartbeat>());
  EXPECT_EQ(core_.next_deadline(), now_ + 100ms);
}

TEST_F(NodeCoreTest, ProbesNeighborsOnlyWhileRanksRun) {
  list(1, 10, pb::WANT_RUN);
  ASSERT_TRUE(does<StartKeeper>());
  const auto probes_in = [this](pb::AttemptReport::Phase phase) {
    pb::KeeperStatus status;
    status.mutable_report()->set_attempt_id(10);
    status.mutable_report()->set_phase(phase);
    core_.on_keeper_status(status);
    return core_.neighbors().contains(AttemptId{10});
  };
  EXPECT_FALSE(probes_in(pb::AttemptReport::STARTING));
  EXPECT_TRUE(probes_in(pb::AttemptReport::RUNNING));
  EXPECT_FALSE(probes_in(pb::AttemptReport::ENDED));
}

TEST_F(NodeCoreTest, BlamesTheWatcherOnlyForAKillThatItsListCauses) {
  for (const auto phase : {pb::AttemptReport::KILLING, pb::AttemptReport::RUNNING}) {
    pb::KeeperStatus status;
    status.mutable_report()->set_attempt_id(100U + static_cast<unsigned>(phase));
    status.mutable_report()->set_phase(phase);
    core_.on_keeper_status(status);
    list(1, 10, pb::WANT_STOP);
    EXPECT_EQ(does<LogLine>(), phase == pb::AttemptReport::RUNNING);
  }
}

TEST_F(NodeCoreTest, ReportsSurvivorsUntilAWatcherThatItObeysHasHeardOfThem) {
  pb::KeeperStatus status;
  status.mutable_report()->set_attempt_id(7);
  status.mutable_report()->set_phase(pb::AttemptReport::KILLING);
  core_.on_keeper_status(status);
  list(5, 10, pb::WANT_STOP);
  const auto hear_older_store = [&] {
    now_ += 1s;
    pb::Answer answer;
    answer.set_run(2);
    answer.set_echo(to_stamp(now_));
    answer.set_heartbeat(Duration(1min).count());
    core_.on_answer(answer, now_);
  };
  hear_older_store();

  status.mutable_report()->set_phase(pb::AttemptReport::ENDED);
  status.mutable_report()->set_survivors("pid 42");
  core_.on_keeper_finished(status.report());
  EXPECT_FALSE(does<Forget>());
  hear_older_store();
  EXPECT_FALSE(does<Forget>()) << "that answer was to a heartbeat that still refused";
  hear_older_store();
  EXPECT_TRUE(does<Forget>());
}

TEST_F(NodeCoreTest, ReportsAChangeOfPortsAtOnceAndInEveryHeartbeat) {
  ASSERT_TRUE(does<SendHeartbeat>());
  ASSERT_FALSE(does<SendHeartbeat>(1ms));
  core_.on_ports(std::vector<pb::Port>(2));
  EXPECT_EQ(std::get<SendHeartbeat>(core_.step(now_).at(0)).heartbeat.ports_size(), 2);
  EXPECT_EQ(std::get<SendHeartbeat>(core_.step(now_ + 1min).at(0)).heartbeat.ports_size(), 2);
}

TEST_F(NodeCoreTest, RepeatsTheLastTwoContributionsAfterTheFirstHeartbeatOnANewPath) {
  pb::Exchange part;
  for (const std::uint32_t round : {0U, 1U, 2U}) {
    part.set_round(round);
    core_.on_contribution(part);
    EXPECT_TRUE(does<SendContribution>());
  }
  core_.on_path_opened();
  const auto effects = core_.step(now_);
  ASSERT_EQ(effects.size(), 3);
  EXPECT_TRUE(std::holds_alternative<SendHeartbeat>(effects[0]));
  EXPECT_EQ(std::get<SendContribution>(effects[1]).exchange.round(), 1);
  EXPECT_EQ(std::get<SendContribution>(effects[2]).exchange.round(), 2);
}

TEST_F(NodeCoreTest, StartsNothingOnALapsedGrant) {
  list(1, 10, pb::WANT_RUN);
  EXPECT_FALSE(does<StartKeeper>(750ms));
  list(1, 10, pb::WANT_RUN);
  EXPECT_TRUE(does<StartKeeper>());
}

TEST_F(NodeCoreTest, IgnoresAnOlderListThatArrivesLate) {
  list(2, 10, pb::WANT_STOP);
  list(1, 10, pb::WANT_RUN);
  EXPECT_FALSE(does<StartKeeper>());
}

TEST_F(NodeCoreTest, IgnoresALaunchThatArrivesAfterItsAttemptHasLeftTheList) {
  list(2, 11, pb::WANT_STOP);
  launch(10);
  EXPECT_FALSE(does<StartKeeper>());
}

TEST_F(NodeCoreTest, StartsANewAttemptOnlyOnceAnUnlistedOneIsDead) {
  list(1, 10, pb::WANT_RUN);
  ASSERT_TRUE(does<StartKeeper>());
  list(2, 5, pb::WANT_RUN);
  EXPECT_FALSE(does<StartKeeper>());
  pb::AttemptReport ended;
  ended.set_attempt_id(10);
  ended.set_phase(pb::AttemptReport::ENDED);
  core_.on_keeper_finished(ended);
  EXPECT_TRUE(does<StartKeeper>());
}

TEST_F(NodeCoreTest, TakesWorkAgainAfterARestartThatFailed) {
  order_ = pb::Answer::RESTART;
  list(1, 10, pb::WANT_RUN);
  EXPECT_FALSE(does<StartKeeper>());
  order_ = pb::Answer::NO_ORDER;
  list(1, 10, pb::WANT_RUN);
  EXPECT_TRUE(does<StartKeeper>());
}

TEST_F(NodeCoreTest, DoesNotRestartOnceItIsStopping) {
  core_.on_stop_request(now_);
  ASSERT_TRUE(does<Quit>());
  order_ = pb::Answer::RESTART;
  list(1, 10, pb::WANT_RUN);
  EXPECT_FALSE(does<Quit>());
}

TEST_F(NodeCoreTest, ReportsSurvivorsOfAnUnlistedAttemptUntilTheWatcherHasHeard) {
  list(1, 10, pb::WANT_RUN);
  ASSERT_TRUE(does<StartKeeper>());
  list(2, 5, pb::WANT_STOP);
  pb::AttemptReport ended;
  ended.set_attempt_id(10);
  ended.set_phase(pb::AttemptReport::ENDED);
  ended.set_survivors("pid 42");
  core_.on_keeper_finished(ended);
  EXPECT_FALSE(does<Forget>());
  EXPECT_FALSE(does<Forget>(2min));
  list(2, 5, pb::WANT_STOP);
  EXPECT_TRUE(does<Forget>());
}

}  // namespace
}  // namespace sc
