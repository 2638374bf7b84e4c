// Tests stopping and restarting the whole cluster, on request and after the loss of a node.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class WholeCluster : public ClusterTest {};

// Returns config lines for actions that each record their name, their argument and the host that they ran on.
Words noted_actions() {
  install_script("note", R"(echo "$@" on $(uname -n) >> actions)");
  return {R"(local_action = ["note", "local"])", R"(remote_action = ["note", "remote", "{node}"])"};
}

TEST_F(WholeCluster, ALossRunsTheActionsRevivesTheNodeAndRestartsTheJobs) {
  install_script("revive", R"(on-host "$1" "setsid --fork scored --log logs/revived")");
  Cluster cluster({.watch = noted_actions() +
                            Words{R"(on_timeout = "cluster")", R"(revive_command = ["revive", "{host}"])"}});
  const Journal journal;
  const int restartable = cluster.submit("-N 3 --restart 1", journal.script());
  const int bystander = cluster.submit("-w n1", "touch ready; exec sleep 600");
  journal.await_writers(0, 3);
  await_file("ready");

  cluster.daemon("n3").kill();
  cluster.await_event("cluster.restarted");
  journal.await_writers(1, 3);
  EXPECT_THAT(cluster.await_event("cluster.shutdown").message, HasSubstr("n3"));
  const Words actions = lines(contents("actions"));
  ASSERT_THAT(actions,
              UnorderedElementsAre("local on head", "remote n1 on n1", "remote n2 on n2", "remote n3 on n3"));
  EXPECT_EQ(actions.front(), "local on head");
  EXPECT_THAT(cluster.score("wait {}", bystander), exits(125));
  EXPECT_EQ(cluster.job(restartable).restarts, 1);
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(WholeCluster, GoesOnAtTheDeadlineWithTheNodesThatCame) {
  Cluster cluster({.spares = 1, .watch = {R"(on_timeout = "cluster")"}});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.host("n2").cut_off();
  journal.await_writers(1, 3);
  EXPECT_THAT(cluster.await_event("cluster.restarted").message, HasSubstr("n2"));
  EXPECT_THAT(cluster.job(job).nodes, ElementsAre("n1", "n4", "n3"));
  EXPECT_THAT(cluster.events("cluster.shutdown"), SizeIs(1));
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(WholeCluster, RestartCostsAJobNoRestart) {
  const Cluster cluster({.watch = noted_actions()});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  EXPECT_THAT(cluster.score("restart --yes"), exits(0));
  journal.await_writers(1, 3);
  EXPECT_EQ(cluster.job(job).restarts, 0);
  EXPECT_EQ(cluster.job(job).attempts, 2);
  EXPECT_THAT(lines(contents("actions")), SizeIs(4));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(WholeCluster, WithJobsRunningNeitherCommandActsUnconfirmed) {
  const Cluster cluster;
  const Journal journal;
  cluster.submit("-N 3", journal.script());
  journal.await_writers(0, 3);
  for (const char* verb : {"restart", "shutdown"}) {
    EXPECT_THAT(cluster.score("{}", verb), exits(testing::AnyOf(1, 2), HasSubstr("--yes"))) << verb;
  }
  journal.await_progress(0, 3);
  EXPECT_THAT(cluster.events("cluster.shutdown"), IsEmpty());
}

TEST_F(WholeCluster, ShutdownEndsEveryJobAndDaemon) {
  Cluster cluster;
  cluster.start_broadcast();
  cluster.subscribe().await_out("n3");
  const Journal journal;
  cluster.submit("-N 3 --stop-grace 100ms", journal.script("--daemonize"));
  journal.await_writers(0, 6);

  EXPECT_THAT(cluster.score("shutdown --yes"), exits(0));
  for (const auto& name : cluster.nodes() + Words{"scwatch", "scbcast"}) {
    EXPECT_THAT(cluster.daemon(name).wait(), exits(0)) << name;
  }
  await_no_processes_but({});
}

TEST_F(WholeCluster, StartsAgainAfterAShutdown) {
  Cluster cluster;
  EXPECT_THAT(cluster.score("shutdown"), exits(0));
  await_no_processes_but({});
  cluster.start_all();
  EXPECT_THAT(cluster.run("-N 3", "uname -n"), prints_lines({"n1", "n2", "n3"}));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

}  // namespace
}  // namespace sc::test
