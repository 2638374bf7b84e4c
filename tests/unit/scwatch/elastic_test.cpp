// Tests jobs that shrink and grow.
#include "libcomm/job/plan.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Duration kGrowAfter = 3s;

class Elastic : public VirtualCluster {
 protected:
  static pb::JobSpec range(std::uint32_t least, std::uint32_t most, std::uint32_t restarts = 0) {
    pb::JobSpec made = spec(least, restarts);
    made.set_max_nodes(most);
    made.set_grow_after(kGrowAfter.count());
    made.set_stop_grace(Duration(10s).count());
    made.set_grace_after_loss((kTimeout / 3).count());
    return made;
  }

  // Leaves job 1 in its second attempt, on n2 and n3, with n1 cut off.
  void shrink(const pb::JobSpec& elastic = range(2, 3)) {
    start(3);
    submit(elastic);
    node("n1").set_cable(false);
    run_until_attempt(2);
  }

  std::uint32_t attempts() { return job().attempts().rbegin()->number(); }
};

TEST_F(Elastic, ItShrinksAtOnceAndGrowsForFreeWithRankZeroInPlace) {
  shrink();
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2", "n3"));
  EXPECT_EQ(world_size(node("n3").launches.back()), 4);
  run_for(kGrowAfter * 2);
  node("n1").set_cable(true);
  run_for(kGrowAfter / 2);
  start_watcher();
  const Duration rest = run_until([&] { return job().state() == pb::STOPPING; });
  EXPECT_THAT(rest,
              testing::AllOf(testing::Gt(kGrowAfter / 2 - kTimeout), testing::Lt(kGrowAfter / 2 + kTimeout)));
  run_until_attempt(3);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2", "n3", "n1"));
  EXPECT_EQ(world_size(node("n1").launches.back()), 6);
  EXPECT_EQ(job().restarts(), 1);
}

TEST_F(Elastic, WithoutRestartsItsOwnFailureStillEndsIt) {
  shrink();
  exit_ranks("n2", 3);
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().exit_code(), 3);
}

TEST_F(Elastic, ALostNodeUsesUpNoneOfItsRestarts) {
  shrink(range(2, 3, 1));
  exit_ranks("n2", 3);
  run_until_attempt(3);
  exit_ranks("n3", 4);
  run_until_state(pb::FAILED);
  EXPECT_EQ(job().restarts(), 2);
}

TEST_F(Elastic, ANewNodeThatCannotRunItIsLeftOutAndEndsNothing) {
  shrink();
  node("n1").set_cable(true);
  run_until_attempt(3);
  start_watcher();
  exit_ranks("n1", 1);
  run_until_attempt(4);
  run_for(kGrowAfter * 3);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2", "n3"));
  EXPECT_EQ(attempts(), 4);
  exit_ranks("n2", 3);
  run_until_state(pb::FAILED);
}

TEST_F(Elastic, ANewWatcherKnowsHowYoungTheAttemptIs) {
  start(4);
  submit(range(2, 3));
  submit(spec(1, 0));
  run_for(kGrowAfter * 2);
  node("n1").set_cable(false);
  run_until_attempt(2);
  start_watcher();
  exit_ranks("n4", 0);
  EXPECT_GT(run_until([&] { return job().state() == pb::STOPPING; }), kGrowAfter - kTimeout);
}

TEST_F(Elastic, SurvivorsThatIgnoreTheStopCostLittleEvenAcrossANewWatcher) {
  start(3);
  submit(range(2, 3));
  node("n2").ranks_ignore_stop = true;
  node("n1").power_off();
  exit_ranks("n3", 1);
  run_for(kTimeout / 3);
  start_watcher();
  // A watcher that runs alone gives the nodes another second to find it.
  EXPECT_LT(run_until([&] { return attempts() == 2; }), 1s + kTimeout * 3 / 2);
}

TEST_F(Elastic, AFlappingNodeCostsOneRestart) {
  start(3);
  node("n2").ranks_ignore_stop = true;
  submit(range(2, 3));
  for (int flap = 0; flap < 10; ++flap) {
    node("n1").set_cable(false);
    run_until([&] { return node_view("n1").state() == pb::LOST; });
    node("n1").set_cable(true);
    run_for(kGrowAfter / 2);
  }
  EXPECT_EQ(attempts(), 2);
}

TEST_F(Elastic, ItDoesNotGrowIfToldNever) {
  pb::JobSpec fixed = range(2, 3);
  fixed.clear_grow_after();
  shrink(fixed);
  node("n1").set_cable(true);
  run_for(kGrowAfter * 3);
  EXPECT_EQ(attempts(), 2);
}

TEST_F(Elastic, QueuedJobsGoBeforeGrowth) {
  start(3);
  submit(spec(1, 0));
  submit(range(2, 3));
  submit(spec(1, 0));
  run_for(kGrowAfter * 2);
  exit_ranks("n1", 0);
  run_until_state(pb::RUNNING, 3);
  run_for(kGrowAfter);
  EXPECT_EQ(job(2).attempts_size(), 1);
  exit_ranks("n1", 0);
  run_until([&] { return nodes_of_job(2).size() == 3; });
}

TEST_F(Elastic, ItDoesNotStopForANodeWhoseLinkIsDown) {
  config_.links.stable_for = 0s;
  start(3);
  config_.nodes.front().links = Words{"eth1"};
  start_watcher();
  pb::Port& port = node("n1").ports["eth1"];
  port.set_name("eth1");
  port.set_state("down");
  node("n1").set_cable(false);
  run_until([&] { return node_view("n1").state() == pb::LOST; });
  submit(range(2, 3));
  node("n1").set_cable(true);
  run_for(kGrowAfter * 3);
  EXPECT_EQ(attempts(), 1);
  port.set_up(true);
  port.set_state("active");
  run_until_attempt(2);
}

TEST_F(Elastic, AfterAPowerCutItWaitsForTheSlowestBoxButNotForEver) {
  start(3);
  submit(range(2, 3));
  const auto cut_the_power = [&] {
    watcher_.reset();
    for (VirtualNode& each : nodes_) each.power_off();
    start_watcher();
    node("n1").power_on();
    node("n2").power_on();
  };
  cut_the_power();
  run_for(kPatience * 3 / 4);
  EXPECT_THAT(job().reason(), HasSubstr("for n3 too"));
  node("n3").power_on();
  run_until_attempt(2);
  EXPECT_EQ(nodes_of_job().size(), 3);
  cut_the_power();
  run_until_attempt(3);
  EXPECT_EQ(nodes_of_job().size(), 2);
}

TEST_F(Elastic, ItShrinksWhenAScoredIsStoppedAndWaitsBelowItsMinimum) {
  start(3);
  submit(range(2, 3));
  node("n1").daemon->on_stop_request(now_);
  run_until_attempt(2);
  node("n2").set_cable(false);
  run_until_state(pb::QUEUED);
  EXPECT_THAT(job().reason(), HasSubstr("at least 4 slots on 2 nodes"));
}

TEST_F(Elastic, BadRangesAreRefused) {
  start(2);
  EXPECT_THAT(submit(range(3, 4)).message(), HasSubstr("can never fit"));
  EXPECT_THAT(submit(range(2, 1)).message(), HasSubstr("not a range"));
  pb::JobSpec with_ranks = range(1, 2);
  with_ranks.set_ranks(2);
  EXPECT_THAT(submit(with_ranks).message(), HasSubstr("--ranks-per-node"));
}

}  // namespace
}  // namespace sc::test
