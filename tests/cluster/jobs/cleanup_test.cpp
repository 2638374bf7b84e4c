// Tests that --cleanup runs after each attempt on each node, however the attempt ended.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Cleanup : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    // The cleanup is slow, so that the test notices if a job does not wait for it.
    install_script("tidy", "sleep 0.2; echo $SCORE_NODE $SCORE_RESTART_COUNT >>tidied");
  }
};

TEST_F(Cleanup, RunsBeforeTheNextAttemptAndBeforeTheEnd) {
  const Cluster cluster({.nodes = 2});
  EXPECT_THAT(cluster.run("-N 2 --restart 1 --cleanup tidy", "[ $RANK = 1 ] || cat tidied"),
              prints_lines({"n1 0", "n2 0"}));
  EXPECT_THAT(lines(contents("tidied")), UnorderedElementsAre("n1 0", "n2 0", "n1 1", "n2 1"));
  EXPECT_THAT(cluster.events("job.cleanup_failed"), IsEmpty());
}

TEST_F(Cleanup, RunsAfterAPausedJobIsKilledAndAfterAKeeperDies) {
  const Cluster cluster({.nodes = 1});
  const Journal journal;
  const int job = cluster.submit("--restart 1 --stop-grace 0s --cleanup tidy", journal.script());
  kill(keeper_of(rank_process(journal.await_writers(0, 1), 0)), SIGKILL);
  journal.await_writers(1, 1);
  EXPECT_EQ(contents("tidied"), "n1 0\n");
  EXPECT_THAT(cluster.await_event("job.restarted").message, HasSubstr("keeper on n1 died"));

  EXPECT_THAT(cluster.score("pause {}", job), exits(0));
  journal.await_silence(100ms);
  EXPECT_THAT(cluster.score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster.score("wait {}", job), exits(130));
  EXPECT_EQ(contents("tidied"), "n1 0\nn1 1\n");
}

TEST_F(Cleanup, RunsOnACutOffNodeWhenItReturnsAndItsFailureIsHeard) {
  Cluster cluster({.nodes = 1, .spares = 1});
  const Journal journal;
  cluster.submit("-N 1 --restart 1 --cleanup tidy;false", journal.script());
  journal.await_writers(0, 1);
  cluster.host("n1").cut_off();
  journal.await_writers(1, 1);
  cluster.host("n1").reconnect();
  EXPECT_EQ(cluster.await_event("job.cleanup_failed").node, "n1");
  EXPECT_EQ(contents("tidied"), "n1 0\n");
}

TEST_F(Cleanup, AFailureIsAnEventAndTheJobKeepsItsResult) {
  Cluster cluster({.nodes = 1, .watch = {R"(kill_timeout = "2s")"}});
  install_script("fail", "echo no such thing >&2; exit 3");
  install_script("hang", "setsid sleep 600");
  EXPECT_THAT(cluster.run("--cleanup fail", "exit 9"),
              exits(9, HasSubstr("exited with status 3: no such thing")));
  EXPECT_THAT(cluster.run("--time 1500ms --cleanup hang", "true"), exits(0, HasSubstr("was killed after 2")));
  EXPECT_THAT(cluster.events("job.cleanup_failed"), SizeIs(2));
  cluster.await_only_daemons();
}

TEST_F(Cleanup, IsSuggestedForAPlainDockerRun) {
  const Cluster cluster({.nodes = 1});
  install_script("docker", "true");
  EXPECT_THAT(cluster.run("-N 1", "docker run box"),
              exits(0, AllOf(HasSubstr("--container"), HasSubstr("--cleanup"))));
  EXPECT_THAT(cluster.run("--cleanup true", "docker run box"), exits(0, IsEmpty()));
}

}  // namespace
}  // namespace sc::test
