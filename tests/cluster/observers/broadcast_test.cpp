// Tests scbcast's status stream.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Broadcast : public ClusterTest {};

// Starts scbcast, and returns a subscriber once scbcast has heard from the watcher.
Process subscribe_when_current(Cluster& cluster) {
  cluster.start_broadcast();
  cluster.subscribe().await_out("n1");
  Process subscriber = cluster.subscribe();
  subscriber.await_out("\n");
  return subscriber;
}

TEST_F(Broadcast, SendsASnapshotAndThenEvents) {
  Cluster cluster({.nodes = 2});
  const int job = cluster.submit("-w n1", "gate go");
  cluster.await_job(job, "running");
  const Process subscriber = subscribe_when_current(cluster);
  const Status snapshot = parse_status(lines(subscriber.out()).front());
  EXPECT_EQ(snapshot.node("n2").state, "up");
  EXPECT_EQ(snapshot.job(job).state, "running");

  touch("go");
  subscriber.await_out("job.ended");
  cluster.daemon("n2").kill();
  subscriber.await_out("node.lost");
  const Words types = types_of(parse_events(subscriber.out()));
  EXPECT_EQ(types.front(), "snapshot");
  EXPECT_THAT(types, Not(Contains("node.up")));
  EXPECT_THAT(lines(subscriber.out()), Contains(AllOf(HasSubstr(R"("n2")"), HasSubstr(R"("daemon_exited")"))));
}

TEST_F(Broadcast, ALateSubscriberGetsThePresentState) {
  Cluster cluster({.nodes = 1});
  const Process early = subscribe_when_current(cluster);
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  early.await_out("node.drained");

  const Process late = cluster.subscribe();
  late.await_out("\n");
  EXPECT_EQ(parse_status(lines(late.out()).front()).node("n1").drained, "fan");
}

TEST_F(Broadcast, ASubscriberStaysThroughAWatcherRestart) {
  Cluster cluster({.nodes = 1});
  const Process subscriber = subscribe_when_current(cluster);
  cluster.daemon("scwatch").kill();
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  const int job = cluster.submit("-N 1", "gate go");
  cluster.await_job(job, "running");
  subscriber.await_out("job.started");
  touch("go");
  subscriber.await_out("job.ended");
  EXPECT_THAT(types_of(parse_events(subscriber.out())), Contains("job.started").Times(1));
}

TEST_F(Broadcast, CatchesUpAfterBeingStopped) {
  Cluster cluster({.nodes = 1});
  const Process subscriber = subscribe_when_current(cluster);
  cluster.daemon("scbcast").signal(SIGSTOP);
  for (int round = 0; round < 3; ++round) ASSERT_THAT(cluster.run("-N 1", "true"), exits(0));
  ASSERT_THAT(cluster.score("drain n1 --reason fan"), exits(0));

  cluster.daemon("scbcast").signal(SIGCONT);
  subscriber.await_out("node.drained");
  EXPECT_THAT(types_of(parse_events(subscriber.out())), Contains("job.ended").Times(3));
}

}  // namespace
}  // namespace sc::test
