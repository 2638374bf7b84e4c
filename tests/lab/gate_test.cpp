// Tests the link gate while the cable between spark2 and spark3 flaps. No heartbeat uses that cable.
#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/flapper.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

class RingGate : public RingTest {};

testing::Matcher<std::string> names_the_flapping_cable() {
  std::vector<testing::Matcher<std::string>> ports;
  for (const auto& twin : interfaces_towards("spark2", "spark3")) {
    ports.emplace_back(HasSubstr(twin.label()));
    ports.emplace_back(HasSubstr(far_end_of(twin).label()));
  }
  return testing::AnyOfArray(ports);
}

// Starts a job whose first attempt fails once the file `fail` exists, and whose second attempt succeeds.
GuestProcess start_failing_job(const SparkCluster& cluster) {
  const std::string script = fmt::format(
      R"sh(echo "attempt $SCORE_RESTART_COUNT"; [ $SCORE_RESTART_COUNT = 1 ] || {{ {}; exit 1; }})sh",
      until_exists("fail"));
  GuestProcess job = cluster.start_run("-N 3 --restart 1", script);
  job.await_out("attempt 0\nattempt 0\nattempt 0\n");
  return job;
}

void fail_once_the_flap_is_seen(const SparkCluster& cluster) {
  cluster.await_event("link.down", {"spark2:", "spark3:"});
  touch("fail");
}

TEST_F(RingGate, AFlappingCableHoldsARestartBackUntilItIsQuiet) {
  const SparkCluster cluster(ring, {.stable_for = "4s"});
  const GuestProcess job = start_failing_job(cluster);
  Flapper flapper(ring, "spark2", "spark3");
  fail_once_the_flap_is_seen(cluster);
  cluster.await_job(1, "queued");

  // The flapping goes on for longer than stable_for.
  flapper.await_flaps(6);
  const JobStatus held = cluster.status().job(1);
  EXPECT_EQ(held.state, "queued");
  EXPECT_THAT(held.reason, names_the_flapping_cable());
  EXPECT_THAT(job.out(), Not(HasSubstr("attempt 1")));

  flapper.stop();
  EXPECT_THAT(job.wait(), prints(HasSubstr("attempt 1\nattempt 1\nattempt 1\n")));
}

TEST_F(RingGate, ACableThatNeverSettlesSetsItsNodeAsideAtTheDeadline) {
  const SparkCluster cluster(ring, {.stable_for = "4s", .links_deadline = "6s"});
  const GuestProcess job = start_failing_job(cluster);
  Flapper flapper(ring, "spark2", "spark3");
  fail_once_the_flap_is_seen(cluster);

  const Status status = cluster.await_status("a node to be unstable", [](const Status& now) {
    return now.node("spark2").state == "unstable" || now.node("spark3").state == "unstable";
  });
  EXPECT_THAT(status.node("spark2").reason + status.node("spark3").reason, names_the_flapping_cable());
  EXPECT_EQ(status.node("spark1").state, "up");
  EXPECT_EQ(status.job(1).state, "queued");
  EXPECT_THAT(cluster.ended_daemons(), IsEmpty());

  flapper.stop();
  cluster.await_whole();
  EXPECT_THAT(job.wait(), prints(HasSubstr("attempt 1\nattempt 1\nattempt 1\n")));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

}  // namespace
}  // namespace sc::test
