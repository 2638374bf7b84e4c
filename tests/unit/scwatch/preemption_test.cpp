#include "tests/unit/scwatch/queue_fixture.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Preemption : public QueueTest {
 protected:
  // Starts an urgent job, and returns the jobs that have ever been preempted.
  std::vector<std::uint64_t> displaced_by(QueuedJob urgent) {
    urgent.priority = 9;
    run_until_state(pb::RUNNING, queue(urgent));
    run_for(kTimeout);
    std::vector<std::uint64_t> ids;
    const pb::Status now = status();
    for (const pb::JobView& each : now.jobs()) {
      if (each.preemptions() > 0) ids.push_back(each.id());
    }
    return ids;
  }
};

TEST_F(Preemption, AJobYieldsAndComesBackWithoutUsingARestart) {
  start(1);
  queue({.preemptible = true});
  const auto later = queue({});
  EXPECT_THAT(displaced_by({.work = 1s}), ElementsAre(1));
  EXPECT_THAT(job().reason(), HasSubstr("It stopped because job 3 has a higher priority"));
  run_until_attempt(2);
  EXPECT_EQ(job().restarts(), 0U);
  EXPECT_EQ(job().attempts(0).ending(), "preempted");
  EXPECT_EQ(state_of(later), pb::QUEUED);
}

TEST_F(Preemption, NoJobYieldsInVainOrToAnEqual) {
  start(2);
  queue({.preemptible = true});
  queue({.priority = -5});
  queue({});
  queue({.nodes = 2, .priority = 9});
  run_for(1s);
  EXPECT_EQ(job(1).preemptions() + job(2).preemptions(), 0U);
}

TEST_F(Preemption, TheSmallestJobThatMakesRoomGoes) {
  start(3);
  queue({.nodes = 2, .preemptible = true});
  queue({.preemptible = true});
  EXPECT_THAT(displaced_by({}), ElementsAre(2));
}

TEST_F(Preemption, OneJobGoesInPlaceOfSeveralThatHoldAsMuch) {
  start(2);
  queue({.ranks_per_node = 1, .on = "n1", .preemptible = true});
  queue({.ranks_per_node = 1, .on = "n1", .preemptible = true});
  queue({.preemptible = true});
  EXPECT_THAT(displaced_by({}), ElementsAre(3));
}

TEST_F(Preemption, TheLowestPriorityGoesAndAmongEqualsTheYoungest) {
  start(3);
  queue({.priority = -2, .preemptible = true});
  queue({.priority = -1, .preemptible = true});
  queue({.priority = -1, .preemptible = true});
  EXPECT_THAT(displaced_by({}), ElementsAre(1));
  EXPECT_THAT(displaced_by({}), ElementsAre(1, 3));
}

TEST_F(Preemption, AnElasticJobShrinksAndGrowsBack) {
  start(4);
  pb::JobSpec elastic = spec_of({.nodes = 2, .max_nodes = 3, .preemptible = true});
  elastic.set_grow_after(Duration(1s).count());
  submit(elastic);
  EXPECT_THAT(displaced_by({.nodes = 2, .work = 2s}), ElementsAre(1));
  EXPECT_EQ(job().state(), pb::RUNNING);
  EXPECT_THAT(nodes_of_job(1), ElementsAre("n1", "n2"));
  run_until_attempt(3);
  EXPECT_EQ(nodes_of_job(1).size(), 3U);
}

TEST_F(Preemption, AnElasticJobLeavesOnlyBelowItsMinimum) {
  start(3);
  queue({.nodes = 2, .max_nodes = 3, .preemptible = true});
  EXPECT_THAT(displaced_by({.nodes = 2}), ElementsAre(1));
  EXPECT_EQ(job().state(), pb::QUEUED);
}

TEST_F(Preemption, AnUrgentElasticJobDisplacesOnlyForItsMinimum) {
  start(3);
  for (int count = 0; count < 3; ++count) queue({.preemptible = true});
  EXPECT_THAT(displaced_by({.nodes = 1, .max_nodes = 3}), ElementsAre(3));
}

TEST_F(Preemption, ANewWatcherDisplacesNoSecondJobAndGivesTheSlotsToNobodyElse) {
  start(2);
  for (VirtualNode& each : nodes_) each.ranks_ignore_stop = true;
  queue({.preemptible = true});
  queue({.preemptible = true});
  const auto bystander = queue({});
  const auto urgent = queue({.priority = 1});
  EXPECT_EQ(job(urgent).reason(), "it starts when job 2 has stopped");
  node("n2").speaks = false;
  start_watcher();
  run_for(kTimeout / 3);
  node("n2").speaks = true;
  run_until_state(pb::RUNNING, urgent);
  EXPECT_EQ(job(1).preemptions(), 0U);
  EXPECT_EQ(state_of(bystander), pb::QUEUED);
}

TEST_F(Preemption, APreemptibleJobUsesIdleSlotsUntilTheWaitingOneCanStart) {
  start(2);
  queue({});
  const auto large = queue({.nodes = 2});
  const auto filler = queue({.priority = -1, .preemptible = true});
  EXPECT_EQ(state_of(filler), pb::RUNNING);
  exit_ranks("n1", 0);
  run_until_state(pb::RUNNING, large);
  EXPECT_EQ(job(filler).preemptions(), 1U);
}

TEST_F(Preemption, AnUrgentArrayDisplacesOneJobForEachTaskThatItMayRun) {
  start(3);
  for (int count = 0; count < 3; ++count) queue({.preemptible = true});
  EXPECT_THAT(displaced_by({.tasks = 10, .at_once = 2}), ElementsAre(2, 3));
}

TEST_F(Preemption, AJobThatIsStoppingAnywayGoesInPlaceOfOneThatRuns) {
  start(2);
  pb::JobSpec failing = spec_of({.restarts = 1, .priority = -2, .preemptible = true});
  failing.set_hang_timeout(Duration(300ms).count());
  submit(failing);
  queue({.priority = -1, .preemptible = true});
  node("n1").keepers.begin()->second.hang_ranks();
  node("n1").ranks_ignore_stop = true;
  run_until_state(pb::STOPPING);
  EXPECT_THAT(displaced_by({}), testing::IsEmpty());
}

TEST_F(Preemption, ASharingJobDisplacesOnlyOneOfThoseThatFillASlot) {
  start(1);
  for (int count = 0; count < 4; ++count)
    queue({.priority = count == 2 ? -1 : 0, .preemptible = true, .share = true});
  EXPECT_THAT(displaced_by({.share = true}), ElementsAre(3));
}

TEST_F(Preemption, ACancelDuringTheStopEndsTheJob) {
  start(1);
  node("n1").ranks_ignore_stop = true;
  queue({.preemptible = true});
  queue({.priority = 1});
  control(pb::Request::ControlJob::CANCEL);
  run_until_state(pb::CANCELLED);
  run_until_state(pb::RUNNING, 2);
}

}  // namespace
}  // namespace sc::test
