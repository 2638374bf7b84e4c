// Tests where and when jobs run: placement, the queue and drains.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Queue : public ClusterTest {};

TEST_F(Queue, PlacesJobsInTheConfigsOrderWhereSlotsAreFree) {
  const Cluster cluster;
  EXPECT_THAT(cluster.await_job(cluster.submit("-N 1 -n 2", "exec sleep 600"), "running").nodes,
              ElementsAre("n1"));
  EXPECT_THAT(cluster.run("-N 2", "uname -n"), prints_lines({"n2", "n3"}));
  EXPECT_THAT(cluster.run("-n 4", "uname -n"), prints_lines({"n2", "n2", "n3", "n3"}));
  EXPECT_THAT(cluster.run("-w n3", "uname -n"), prints("n3\n"));
}

TEST_F(Queue, StartsJobsInTheOrderTheyCame) {
  const Cluster cluster({.nodes = 2, .slots = 1});
  cluster.await_job(cluster.submit("-N 1", "gate go"), "running");
  const int wide = cluster.submit("-N 2", "echo wide >> order");
  const int narrow = cluster.submit("-N 1", "echo narrow >> order");
  // The narrow job would fit at once, but may not overtake an earlier one.
  EXPECT_EQ(cluster.job(narrow).state, "queued");
  EXPECT_THAT(cluster.job(narrow).reason, Not(IsEmpty()));
  EXPECT_THAT(cluster.job(wide).reason, ContainsRegex("slot|node"));

  touch("go");
  cluster.await_job(narrow, "done");
  EXPECT_EQ(contents("order"), "wide\nwide\nnarrow\n");
}

TEST_F(Queue, AServerYieldsToAnUrgentRunWithItsSignalAndComesBack) {
  const Cluster cluster({.nodes = 1, .slots = 1});
  Process server = cluster.start_run("--preemptible --stop-signal USR1",
                                     "trap 'echo stopped >> order; exit 0' USR1; "
                                     "(echo serving $SCORE_RESTART_COUNT | tee -a order; exec sleep 600)");
  server.await_out("serving 0");
  EXPECT_THAT(cluster.run("--priority 1", "echo urgent >> order"), exits(0));
  server.await_out("serving 1");
  await_text("order", "serving 1");
  EXPECT_EQ(contents("order"), "serving 0\nstopped\nurgent\nserving 1\n");
  EXPECT_EQ(cluster.job(1).restarts, 0);
  server.await_err("job 2 has a higher priority");
  EXPECT_THAT(cluster.score("why 1"), prints(AllOf(HasSubstr("after 1 preemption"), Not(HasSubstr("Failed")))));
}

TEST_F(Queue, ARunThatWaitsSaysWhatFor) {
  Cluster cluster({.nodes = 2, .start = false});
  cluster.start_daemon("scwatch");
  cluster.start_daemon("n1");
  cluster.await_node("n1", "up");
  Process job = cluster.start_run("-N 2", "uname -n");
  job.await_err("n2");
  EXPECT_EQ(cluster.node("n2").state, "absent");

  cluster.start_daemon("n2");
  EXPECT_THAT(job.wait(), prints_lines({"n1", "n2"}));
}

TEST_F(Queue, CancellingAQueuedJobLetsTheNextOneGo) {
  const Cluster cluster({.nodes = 2, .slots = 1});
  cluster.submit("-N 1", "exec sleep 600");
  const int wide = cluster.submit("-N 2", "touch ran");
  const int narrow = cluster.submit("-N 1", "true");
  EXPECT_THAT(cluster.score("cancel {}", wide), exits(0));
  EXPECT_THAT(cluster.score("wait {}", wide), exits(130));
  EXPECT_THAT(cluster.score("wait {}", narrow), exits(0));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Queue, RefusesAJobThatCouldNeverFit) {
  const Cluster cluster({.nodes = 2, .spares = 1});
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(125, HasSubstr("node")));
  EXPECT_THAT(cluster.run("-n 5", "true"), exits(125, HasSubstr("slot")));
  EXPECT_THAT(cluster.run("-w n9", "true"), exits(125, HasSubstr("n9")));
  EXPECT_THAT(cluster.status().jobs, IsEmpty());
}

TEST_F(Queue, ADrainedNodeFinishesItsJobAndTakesNoMore) {
  const Cluster cluster({.nodes = 2});
  const int job = cluster.submit("-w n1", "touch ready; gate go");
  await_file("ready");
  EXPECT_THAT(cluster.score("drain n1 --reason fan"), exits(0));
  EXPECT_EQ(cluster.await_event("node.drained").node, "n1");
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n2\n"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));

  const int waiting = cluster.submit("-N 2", "true");
  EXPECT_THAT(cluster.job(waiting).reason, AllOf(HasSubstr("n1"), HasSubstr("drain")));
  EXPECT_THAT(cluster.score("undrain n1"), exits(0));
  EXPECT_THAT(cluster.score("wait {}", waiting), exits(0));
}

TEST_F(Queue, ADrainOutlastsAKilledWatcherAndAReboot) {
  Cluster cluster;
  ASSERT_THAT(cluster.score("drain n[1-2] --reason fan"), exits(0));
  cluster.daemon("scwatch").kill();
  cluster.host("n1").power_off();
  cluster.host("n1").power_on();
  cluster.start_daemon("n1");
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  EXPECT_EQ(cluster.node("n1").drained, "fan");
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n3\n"));
}

TEST_F(Queue, ADrainThatNamesAnUnknownNodeChangesNothing) {
  const Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.score("drain n1,n9 --reason fan"), exits(2, HasSubstr("n9")));
  EXPECT_EQ(cluster.node("n1").drained, "");
}

}  // namespace
}  // namespace sc::test
