// Tests in what order waiting jobs start: priorities, fair shares, backfill and --after.
#include "libcomm/auth/user_identity.hpp"
#include "tests/unit/scwatch/queue_fixture.hpp"
#include "tests/unit/seeded.hpp"

namespace sc::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using QueueOrder = QueueTest;
using Backfill = QueueTest;
using RunAfter = QueueTest;

TEST_F(QueueOrder, AHigherPriorityGoesFirstAlsoUnderANewWatcher) {
  start(1);
  queue({});
  const auto low = queue({.priority = -1});
  const auto usual = queue({});
  const auto high = queue({.priority = 5});
  start_watcher();
  run_for(kTimeout);
  EXPECT_EQ(job(high).reason(), "it needs 2 slots on 1 node, and job 1 holds them");
  EXPECT_THAT(job(usual).reason(), EndsWith("job 4 is ahead of it in the queue"));
  for (const auto next : {high, usual, low}) {
    exit_ranks("n1", 0);
    run_for(50ms);
    EXPECT_EQ(state_of(next), pb::RUNNING);
  }
}

TEST_F(QueueOrder, AmongEqualsTheUserWhoHoldsLeastGoesFirst) {
  start(3);
  for (int count = 0; count < 5; ++count) queue({.user = "ann"});
  const auto first_of_bob = queue({.user = "bob"});
  const auto second_of_bob = queue({.user = "bob"});
  exit_ranks("n1", 0);
  run_until_state(pb::RUNNING, first_of_bob);
  // Each then holds one node, and Ann has waited longer since her last start.
  exit_ranks("n2", 0);
  run_until_state(pb::RUNNING, 4);
  exit_ranks("n3", 0);
  run_for(50ms);
  EXPECT_EQ(state_of(second_of_bob), pb::RUNNING);
  EXPECT_EQ(state_of(5), pb::QUEUED);
}

TEST_F(QueueOrder, AUserWhoAlwaysHoldsMoreIsNotStarved) {
  start(3);
  queue({.nodes = 2, .user = "ann"});
  const auto sweep = queue({.work = 10ms, .user = "bob", .tasks = 1000});
  const auto starved = queue({.user = "ann"});
  run_until_state(pb::RUNNING, starved);
  EXPECT_THAT(job(sweep).array().done(), testing::AllOf(testing::Ge(100), testing::Le(102)));
}

TEST_F(QueueOrder, ASweepDrainsOnceForAnotherUsersLargeJob) {
  start(3);
  const auto sweep = queue({.work = 100ms, .user = "ann", .tasks = 1000});
  const auto large = queue({.nodes = 3, .user = "bob"});
  run_until_state(pb::RUNNING, large);
  EXPECT_EQ(job(sweep).array().done(), 3U);
}

TEST_F(QueueOrder, AFailureCostsAJobNeitherItsSlotsNorItsPlace) {
  start(1);
  queue({.restarts = 1});
  const auto urgent = queue({.priority = 5});
  exit_ranks("n1", 1);
  run_until_attempt(2);
  EXPECT_EQ(state_of(urgent), pb::QUEUED);
}

TEST_F(QueueOrder, AWaitingJobKeepsItsPlaceUntilANewWatcherHasHeardFromAllNodes) {
  start(2);
  queue({.on = "n2"});
  queue({.nodes = 2});
  const auto later = queue({});
  node("n2").speaks = false;
  start_watcher();
  run_for(kTimeout / 2);
  EXPECT_EQ(state_of(later), pb::QUEUED);
  run_until_state(pb::RUNNING, later);
  EXPECT_EQ(node_view("n2").state(), pb::LOST);
}

TEST_F(QueueOrder, HundredsOfDifferentJobsThatWaitForANodeHideNoOther) {
  start(2);
  node("n1").set_cable(false);
  run_for(2 * kTimeout);
  for (int count = 1; count <= 300; ++count) queue({.limit = 1s * count, .on = "n1"});
  EXPECT_EQ(state_of(queue({})), pb::RUNNING);
  EXPECT_THAT(job(1).reason(), HasSubstr("n1 is lost"));
  node("n1").set_cable(true);
  run_until_state(pb::RUNNING, 1);
}

TEST_F(QueueOrder, OnlyAKeyHolderRaisesAPriority) {
  start(1);
  client_ = connect(UserIdentity{"ann", {}}.text());
  EXPECT_THAT(submit(spec_of({.priority = 1})).message(), HasSubstr("needs the cluster key"));
  EXPECT_EQ(submit(spec_of({.priority = -1})).outcome(), pb::Reply::OK);
}

TEST_F(Backfill, AJobPassesOnlyIfItEndsBeforeTheLargeOneCanStart) {
  start(2);
  queue({.limit = 10s});
  const auto large = queue({.nodes = 2});
  const auto endless = queue({});
  const auto too_long = queue({.limit = 11s});
  const auto brief = queue({.work = 1s, .limit = 5s});
  EXPECT_EQ(state_of(endless), pb::QUEUED);
  EXPECT_EQ(state_of(too_long), pb::QUEUED);
  EXPECT_EQ(state_of(brief), pb::RUNNING);
  EXPECT_THAT(job(large).reason(), EndsWith("jobs 1 and 5 hold them; it should start within 11.0 s"));
  const std::int64_t promised = job(large).expected_start_unix_ms();
  run_until_state(pb::RUNNING, large);
  EXPECT_LE(job(large).first_started_unix_ms(), promised);
  EXPECT_EQ(job(large).expected_start_unix_ms(), 0);
}

TEST_F(Backfill, NothingPassesAJobThatCouldStartAtAnyMoment) {
  start(2);
  queue({});
  const auto large = queue({.nodes = 2});
  EXPECT_EQ(state_of(queue({.limit = 1s})), pb::QUEUED);
  EXPECT_EQ(job(large).expected_start_unix_ms(), 0);
}

TEST_F(Backfill, AJobMayAlwaysTakeWhatTheWaitingOnesCannotUse) {
  start(2);
  add_gpus(1);
  queue({.nodes = 2, .ranks_per_node = 1, .gpus = 1});
  queue({.ranks_per_node = 1, .gpus = 1, .on = "n1"});
  EXPECT_THAT(nodes_of_job(queue({.ranks_per_node = 1})), testing::ElementsAre("n2"));
  EXPECT_EQ(state_of(queue({.ranks_per_node = 1})), pb::QUEUED);
}

TEST_F(Backfill, EqualWaitingJobsReserveNoMoreThanTheyNeedTogether) {
  config_.nodes.push_back({"large", {{"large.lan", kNodePort}}, 4});
  add_host("large");
  start(1);
  queue({.on = "n1"});
  for (int count = 0; count < 3; ++count) queue({.nodes = 2, .ranks_per_node = 1});
  EXPECT_EQ(state_of(queue({.ranks_per_node = 1})), pb::RUNNING);
  EXPECT_EQ(state_of(queue({.ranks_per_node = 1})), pb::QUEUED);
}

TEST_F(Backfill, ALongQueueOfOneKindHidesNoOtherJob) {
  start(2);
  queue({.on = "n1"});
  disk_stalled_ = true;
  for (int count = 0; count < 1000; ++count) {
    if (count % 50 == 0) client_ = connect("admin");
    pb::Request request;
    *request.mutable_submit() = spec_of({.limit = 1min, .on = "n1"});
    send(request);
  }
  disk_stalled_ = false;
  EXPECT_EQ(state_of(queue({})), pb::RUNNING);
  EXPECT_EQ(job(1000).reason(), "other jobs are ahead of it in the queue");
}

TEST_F(Backfill, TheFirstJobInTheQueueNeverStartsLaterThanItWasPromised) {
  start(4);
  Dice dice(1);
  std::map<std::uint64_t, std::int64_t> promises;
  std::set<std::uint64_t> passers;
  const auto look = [&] {
    const pb::Status now = status();
    const auto first = std::ranges::find(now.jobs(), pb::QUEUED, &pb::JobView::state);
    if (first == now.jobs().end()) return true;
    if (first->reason().starts_with("it starts when")) return false;
    EXPECT_NE(first->expected_start_unix_ms(), 0) << first->reason();
    promises.try_emplace(first->id(), first->expected_start_unix_ms());
    for (const pb::JobView& later : std::ranges::subrange(first, now.jobs().end())) {
      if (later.state() == pb::RUNNING) passers.insert(later.id());
    }
    return false;
  };
  for (int count = 0; count < 40; ++count) {
    const Duration limit = 200ms * (1 + dice.up_to(10));
    queue({.nodes = static_cast<std::uint32_t>(1 + dice.up_to(3)),
           .ranks_per_node = static_cast<std::uint32_t>(1 + dice.up_to(1)),
           .work = limit / (1 + dice.up_to(2)),
           .limit = limit});
  }
  while (!look() && !HasFailure()) run_for(100ms);
  EXPECT_GT(passers.size(), 5U);
  for (const auto& [id, promised] : promises) EXPECT_LE(job(id).first_started_unix_ms(), promised + 1) << id;
}

TEST_F(RunAfter, AJobWaitsForAllThatItNamesAndHoldsUpNoOther) {
  start(3);
  queue({});
  queue({});
  const auto last = queue({.after = {1, 2}});
  EXPECT_EQ(state_of(queue({.work = 20ms})), pb::RUNNING);
  exit_ranks("n1", 0);
  run_for(50ms);
  start_watcher();
  run_for(kTimeout);
  EXPECT_EQ(job(last).reason(), "it runs after job 2, which must succeed first");
  exit_ranks("n2", 0);
  run_until_state(pb::RUNNING, last);
  EXPECT_EQ(state_of(queue({.after = {1}})), pb::RUNNING);
}

TEST_F(RunAfter, AFailureEndsTheWholeChain) {
  start(1);
  std::uint64_t last = queue({});
  while (last < 300) last = queue({.after = {last}});
  exit_ranks("n1", 3);
  run_until([&] { return state_of(last) == pb::FAILED; });
  EXPECT_EQ(describe(2).job().reason(), "it was to run after job 1, which failed");
  EXPECT_EQ(describe(last).job().exit_code(), 125);
  EXPECT_EQ(state_of(queue({.after = {1}})), pb::FAILED);
  EXPECT_THAT(submit(spec_of({.after = {999}})).message(), HasSubstr("there is no job 999"));
}

}  // namespace
}  // namespace sc::test
