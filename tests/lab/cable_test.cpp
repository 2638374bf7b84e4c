// Tests cables that are pulled, and RDMA devices that are removed.
#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

class RingCables : public RingTest {};

void await_both_ends(const SparkCluster& cluster, std::string_view type, const std::vector<Interface>& ends) {
  for (const auto& end : ends) cluster.await_event(type, {end.label(), far_end_of(end).label()});
}

void await_paths(const SparkCluster& cluster, const std::string& node, int count) {
  cluster.await_status(fmt::format("{} to have {} up", node, count_of(static_cast<std::size_t>(count), "path")),
                       [&](const Status& status) { return paths_up(status.node(node)) == count; });
}

TEST_F(RingCables, ACableThatTheWatcherIsNotOnIsNamedByBothEndsAndLosesNoNode) {
  const SparkCluster cluster(ring);
  ring.pull("spark2", "spark3");
  await_both_ends(cluster, "link.down", interfaces_towards("spark2", "spark3"));
  EXPECT_THAT(cluster.events("link.down"), Each(testing::Field(&Event::message, Not(HasSubstr("spark1:")))));
  // This job does not need the pulled cable.
  EXPECT_THAT(cluster.start_run("-w spark[1-2]", "hostname").wait(), prints_lines({"spark1", "spark2"}));

  ring.plug("spark2", "spark3");
  await_both_ends(cluster, "link.up", interfaces_towards("spark2", "spark3"));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

TEST_F(RingCables, ANodeWhoseOnlyCableToTheWatcherIsPulledIsLostUntilItIsPlugged) {
  const SparkCluster cluster(ring);
  const GuestProcess job = cluster.start_run("-N 3 --restart 1", "hostname; " + until_exists("finish"));
  for (const auto& name : kSparks) job.await_out(name);

  ring.pull("spark1", "spark2");
  await_both_ends(cluster, "link.down", interfaces_towards("spark1", "spark2"));
  EXPECT_EQ(cluster.await_node("spark2", "lost").cause, "unreachable");
  cluster.await_job(1, "paused");

  ring.plug("spark1", "spark2");
  cluster.await_whole();
  touch("finish");
  EXPECT_THAT(job.wait(), prints_lines(kSparks));
  EXPECT_THAT(cluster.events("node.lost"), SizeIs(1));
}

TEST_F(RingCables, HeartbeatsAndOutputMoveToTheOtherTwinWithNothingLostOrRepeated) {
  const SparkCluster cluster(ring);
  constexpr int kBatch = 200;
  const GuestProcess job = cluster.start_run("-w spark2 --restart 1", fmt::format(R"(n=0
until [ -e finish ]; do echo >>batches; seq $((n + 1)) $((n += {})); sleep 0.2; done)",
                                                                                  kBatch));
  const auto numbers_begun = [] { return static_cast<int>(contents("batches").size()) * kBatch; };
  job.await_out("1\n");

  // Each twin goes down in turn, so that the one which carries the output is among them.
  for (const auto& twin : interfaces_towards("spark1", "spark2")) {
    ring.set_link(twin, false);
    job.await_out(fmt::format("\n{}\n", numbers_begun() + 1));
    await_both_ends(cluster, "link.down", {twin});
    await_paths(cluster, "spark2", 1);
    ring.set_link(twin, true);
    await_paths(cluster, "spark2", 2);
  }

  touch("finish");
  const Outcome outcome = job.wait();
  EXPECT_THAT(outcome, exits(0));
  EXPECT_TRUE(outcome.out == sequence(numbers_begun())) << lines(outcome.out).size() << " lines";
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

TEST_F(RingCables, AnRdmaDeviceThatIsRemovedAndAddedAgainIsUsedAgain) {
  const SparkCluster cluster(ring);
  // The first device belongs to a node's host, and the second to the watcher's.
  for (const auto& [owner, node] : {std::pair{"spark2", "spark2"}, std::pair{"spark1", "spark3"}}) {
    const Guest guest = ring.guest(owner);
    const Interface end = interfaces_towards(owner, guest.name() == node ? "spark1" : node).front();
    guest.must_run("exec rdma link delete " + end.rdma_device);
    cluster.await_event("link.down", {end.label()});
    await_paths(cluster, node, 1);
    guest.must_run(fmt::format("exec rdma link add {} type rxe netdev {}", end.rdma_device, end.name));
    cluster.await_whole();
  }
  EXPECT_THAT(cluster.start_run("-N 3", "hostname").wait(), prints_lines(kSparks));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
  EXPECT_THAT(cluster.ended_daemons(), IsEmpty());
}

}  // namespace
}  // namespace sc::test
