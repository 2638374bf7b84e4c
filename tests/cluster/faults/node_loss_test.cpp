// Tests what becomes of a job when a node is lost: the patience, spares, and the cause that is reported.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class NodeLoss : public ClusterTest {};

TEST_F(NodeLoss, WithNoSpareANodeThatReturnsInTimeResumesTheSameAttempt) {
  Cluster cluster({.node = absent_spare()});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  const Stamps ranks = journal.await_writers(0, 3);

  cluster.host("n2").cut_off();
  EXPECT_THAT(cluster.await_job(job, "paused").reason, HasSubstr("n2"));
  journal.await_silence();
  cluster.host("n2").reconnect();
  journal.await_progress(0, 3);
  EXPECT_THAT(living(ranks), SizeIs(3));

  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 1);
  EXPECT_THAT(types_of(cluster.events()), IsSupersetOf({"node.lost", "job.paused", "job.resumed"}));
}

TEST_F(NodeLoss, AJobWithItsOwnPatienceWaitsBeforeTakingTheSpare) {
  Cluster cluster({.spares = 1});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1 --patience 2s", journal.script());
  journal.await_writers(0, 3);

  const TimePoint cut = cluster.host("n2").cut_off();
  EXPECT_GE(journal.await_writers(1, 3).front().time - cut, 2s);
  EXPECT_THAT(cluster.events("job.paused"), SizeIs(1));
  EXPECT_THAT(cluster.job(job).nodes, ElementsAre("n1", "n4", "n3"));
}

TEST_F(NodeLoss, AFreeNodeIsUsedBeforeASpare) {
  Cluster cluster({.spares = 1});
  const Journal journal;
  const int job = cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  cluster.host("n1").power_off();
  journal.await_writers(1, 2);
  EXPECT_THAT(cluster.job(job).nodes, ElementsAre("n3", "n2"));
}

TEST_F(NodeLoss, PastThePatienceAJobThatMayRestartQueuesForTheNode) {
  Cluster cluster({.watch = {R"(patience = "300ms")"}});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.host("n2").cut_off();
  EXPECT_THAT(cluster.await_job(job, "queued").reason, HasSubstr("n2"));
  cluster.host("n2").reconnect();
  journal.await_writers(1, 3);
  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").restarts, 1);
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(NodeLoss, PastThePatienceAJobThatMayNotRestartFails) {
  Cluster cluster({.spares = 1});
  const Journal journal;
  Process job = cluster.start_run("-N 3 --patience 300ms", journal.script());
  journal.await_writers(0, 3);

  cluster.host("n2").cut_off();
  EXPECT_THAT(job.wait(), exits(125, HasSubstr("n2")));
  EXPECT_THAT(cluster.await_job(1, "failed").reason, HasSubstr("n2"));
  cluster.host("n2").reconnect();
  cluster.await_only_daemons();
}

TEST_F(NodeLoss, ARebootedNodeDoesNotStartTheSameAttemptAgain) {
  Cluster cluster;
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.host("n2").power_off();
  cluster.host("n2").power_on();
  cluster.start_daemon("n2");
  journal.await_writers(1, 3);
  EXPECT_THAT(journal.await_writers(0, 3), SizeIs(3));
  EXPECT_THAT(journal.overlaps(), IsEmpty());
  EXPECT_EQ(cluster.job(job).restarts, 1);
}

TEST_F(NodeLoss, IsTheStatedCauseWhenOtherRanksFailOfIt) {
  Cluster cluster({.timeout = "2s"});
  Process job = cluster.start_run("-N 3", "touch ready-$SCORE_NODE; gate peer-gone; exit 1");
  for (const auto& node : cluster.nodes()) await_file("ready-" + node);

  // The other ranks fail long before the timeout.
  cluster.host("n3").power_off();
  touch("peer-gone");
  EXPECT_THAT(job.wait(), exits(125, HasSubstr("n3")));
  EXPECT_THAT(cluster.job(1).reason, HasSubstr("n3"));
}

TEST_F(NodeLoss, LeavesJobsOnOtherNodesAlone) {
  Cluster cluster;
  const Journal journal;
  cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  cluster.host("n3").power_off();
  cluster.await_node("n3", "lost");
  journal.await_progress(0, 2, 300ms);
  EXPECT_THAT(cluster.events("job.paused"), IsEmpty());
}

TEST_F(NodeLoss, IsLoggedWithItsTimePlaceAndCause) {
  Cluster cluster;
  cluster.daemon("n2").signal(SIGSTOP);
  cluster.await_node("n2", "lost");
  cluster.daemon("scwatch").await_err("hung");
  const Words log = lines(cluster.daemon("scwatch").err());
  EXPECT_THAT(log, Each(ContainsRegex(R"(^[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z [A-Z]+ scwatch: <[a-z0-9]+> .)")));
  EXPECT_THAT(log, Contains(ContainsRegex("<n2> .*hung")));
}

TEST_F(NodeLoss, AWatcherThatLosesItsOwnCableBlamesNobody) {
  Cluster cluster(
      {.watch = {R"(patience = "2s")", R"(fence_command = ["touch", "fenced"])"}, .node = absent_spare()});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.host("head").cut_off();
  cluster.await_job(job, "paused");
  // The ranks stay frozen for longer than the patience.
  journal.await_silence(3s);
  cluster.host("head").reconnect();
  journal.await_progress(0, 3);
  EXPECT_EQ(cluster.job(job).attempts, 1);
  EXPECT_FALSE(std::filesystem::exists("fenced"));
}

TEST_F(NodeLoss, AWatcherThatStalledBlamesNobody) {
  Cluster cluster({.spares = 1});
  const Journal journal;
  cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.daemon("scwatch").signal(SIGSTOP);
  journal.await_silence(1s);
  cluster.daemon("scwatch").signal(SIGCONT);
  journal.await_progress(0, 3, 1s);
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

}  // namespace
}  // namespace sc::test
