// Tests that the last lines of a node that dies can still be read.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

class LostLines : public ClusterTest {
 protected:
  // Returns once every watcher has the line that each rank writes last.
  static void write_last_words(const Cluster& cluster) {
    cluster.submit("-N 3 --patience 0s",
                   R"(seq 20000; echo "the fan of $(hostname) has stopped" >&2; gate never)");
    await("the last words", [&] { return lines(cluster.score("logs 1").err).size() == 3; });
    // The nodes send them within 250 ms, and take longer than that to find that this job hangs.
    EXPECT_THAT(cluster.run("-N 3 --hang-timeout 1s --startup-timeout 1m", "exec stay_put napping"),
                exits(124));
  }

  static void expect_last_words(const Cluster& cluster, const std::string& node) {
    const std::string words = fmt::format("the fan of {} has stopped", node);
    const Outcome all = cluster.score("logs 1 --node {}", node);
    EXPECT_THAT(all, exits(125, AllOf(HasSubstr(words), HasSubstr("is only its last lines"))));
    EXPECT_THAT(all.out, testing::EndsWith("19999\n20000\n"));
    EXPECT_TRUE(sequence(20000).ends_with("\n" + all.out));
    EXPECT_THAT(cluster.score("logs 1 --node {} --tail 5", node), exits(0, HasSubstr(words)));
    EXPECT_THAT(cluster.score("why 1"), prints(HasSubstr("| " + words)));
  }
};

TEST_F(LostLines, TheyOutliveTheNodeAndARestartOfTheWatcher) {
  Cluster cluster;
  write_last_words(cluster);
  cluster.host("n2").power_off();
  cluster.await_job(1, "failed");
  expect_last_words(cluster, "n2");

  await_file("state/scwatch/last-lines");
  cluster.daemon("scwatch").kill();
  cluster.start_daemon("scwatch");
  expect_last_words(cluster, "n2");

  cluster.boot("n2");
  cluster.await_all_up();
  EXPECT_TRUE(cluster.score("logs 1 --node n2").out == sequence(20000));
}

TEST_F(LostLines, AShortOutputIsNotCalledWholeSinceItsNodeMayHoldMore) {
  Cluster cluster({.nodes = 2});
  cluster.submit("-w n2 --patience 0s", "echo only line; gate never");
  await_logs(cluster, 1, "only line");
  // The node sends the line within 250 ms, and takes longer than that to find that this job hangs.
  EXPECT_THAT(cluster.run("-w n2 --hang-timeout 1s --startup-timeout 1m", "exec stay_put napping"), exits(124));
  cluster.host("n2").power_off();
  cluster.await_job(1, "failed");
  const Outcome all = cluster.score("logs 1");
  EXPECT_THAT(all, exits(125, HasSubstr("is only its last lines")));
  EXPECT_EQ(all.out, "only line\n");
  EXPECT_THAT(cluster.score("logs 1 --tail 5"), prints("only line\n"));
}

TEST_F(LostLines, AJobThatEndedBeforeItsNodeHasItsVeryLastLineButIsNotCalledWhole) {
  Cluster cluster({.nodes = 1});
  // Shorter output would be known to be whole.
  ASSERT_THAT(cluster.run("-N 1", "seq 500; echo out of memory; exit 3"), exits(3));
  cluster.await_only_daemons();
  cluster.daemon("n1").signal(SIGTERM);
  cluster.daemon("n1").wait();
  EXPECT_THAT(cluster.score("why 1"), prints(HasSubstr("| out of memory")));
  const Outcome outcome = cluster.score("logs 1");
  EXPECT_EQ(outcome.code, 125);
  EXPECT_EQ(outcome.out, sequence(500) + "out of memory\n");
}

TEST_F(LostLines, TheyOutliveTheLeadersOwnNode) {
  Cluster cluster({.watchers = 3, .timeout = "2s"});
  const std::string leader = cluster.await_leader();
  write_last_words(cluster);
  cluster.host(leader).power_off();
  cluster.await_leader(leader);
  cluster.await_job(1, "failed");
  expect_last_words(cluster, leader);
}

}  // namespace
}  // namespace sc::test
