// Tests how RDMA alone reveals the cause of a loss, and how the kernel's watchdog resets a hung host.
#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

class RingNodeLoss : public RingTest {};

std::string softdog_state(const Guest& guest) {
  return std::string(trim(guest.must_run("cat /sys/class/watchdog/watchdog0/state")));
}

TEST_F(RingNodeLoss, AStoppedScoredIsHung) {
  const SparkCluster cluster(ring);
  cluster.daemon("spark2").signal(SIGSTOP);
  EXPECT_EQ(cluster.await_node("spark2", "lost").cause, "daemon_hung");
  cluster.daemon("spark2").signal(SIGCONT);
  cluster.await_whole();
}

TEST_F(RingNodeLoss, AKilledScoredHasExited) {
  SparkCluster cluster(ring);
  cluster.daemon("spark2").signal(SIGKILL);
  EXPECT_EQ(cluster.await_node("spark2", "lost").cause, "daemon_exited");
  cluster.start_daemon("spark2");
  cluster.await_whole();
}

TEST_F(RingNodeLoss, APausedGuestIsUnreachable) {
  const SparkCluster cluster(ring);
  spark2.pause();
  EXPECT_EQ(cluster.await_node("spark2", "lost").cause, "unreachable");
  spark2.resume();
  cluster.await_whole();
  EXPECT_THAT(cluster.events("node.lost"), SizeIs(1));
}

TEST_F(RingNodeLoss, SoftdogResetsAHungGuestWhichRejoinsAndItsJobRestarts) {
  SparkCluster cluster(ring, {.guarded = "spark3"});
  const GuestProcess job = cluster.start_run(
      "-N 3 --restart 1",
      R"(echo "$SCORE_NODE $SCORE_RESTART_COUNT"; [ $SCORE_RESTART_COUNT = 1 ] || exec sleep 600)");
  for (const auto& name : kSparks) job.await_out(name + " 0");

  const std::size_t boots = spark3.boots();
  cluster.daemon("spark3").signal(SIGSTOP);
  spark3.await_boots(boots + 1);
  EXPECT_THAT(contents("logs/spark3.console"), HasSubstr("softdog"));
  cluster.start_daemon("spark3");
  EXPECT_THAT(job.wait(),
              prints_lines({"spark1 0", "spark2 0", "spark3 0", "spark1 1", "spark2 1", "spark3 1"}));
}

TEST_F(RingNodeLoss, AHealthyScoredFeedsSoftdogAndACleanStopDisarmsIt) {
  const std::size_t boots = spark3.boots();
  const SparkCluster cluster(ring, {.guarded = "spark3"});
  EXPECT_EQ(softdog_state(spark3), "active");
  // The job outlasts softdog's timeout.
  EXPECT_THAT(cluster.start_run("-w spark3", "sleep 11").wait(), exits(0));

  cluster.daemon("spark3").signal(SIGTERM);
  EXPECT_THAT(cluster.daemon("spark3").wait(), exits(0));
  EXPECT_EQ(softdog_state(spark3), "inactive");
  EXPECT_EQ(spark3.boots(), boots);
  cluster.await_node("spark3", "absent");
}

}  // namespace
}  // namespace sc::test
