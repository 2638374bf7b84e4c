// Tests how `score logs` chooses among a job's output.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Logs : public ClusterTest {};

TEST_F(Logs, ChoosesByRankNodeAndAttempt) {
  const Cluster cluster;
  const int id = cluster.submit("-N 2 -n 4 --restart 1", R"(echo $SCORE_RESTART_COUNT.$RANK; touch up$RANK
      [ $SCORE_RESTART_COUNT = 1 ] || { gate up0; gate up1; gate up2; gate up3; exit 1; })");
  ASSERT_THAT(cluster.score("wait {}", id), exits(0));
  EXPECT_THAT(cluster.score("logs 1 --rank 3"), prints("0.3\n1.3\n"));
  EXPECT_THAT(cluster.score("logs 1 --node n1 --attempt 2"), prints_lines({"1.0", "1.1"}));
  EXPECT_THAT(cluster.score("logs 1 --attempt 1 --rank 2 --timestamps --label"),
              prints(testing::MatchesRegex("20[-0-9]+T[0-9:.]+Z 2: 0.2\n")));
  EXPECT_THAT(cluster.score("logs 1 --rank 4"),
              exits(2, HasSubstr("no rank 4; attempt 2 has 4 ranks on n[1-2]")));
  EXPECT_THAT(cluster.score("logs 1 --rank 0 --node n2"), exits(2, HasSubstr("no rank 0 on n2")));
  EXPECT_THAT(cluster.score("logs 1 --attempt 3"), exits(2, HasSubstr("no attempt 3; it has had 2")));
  EXPECT_THAT(cluster.score("logs 1 --attempt 0"), exits(2, HasSubstr("from 1 to")));
  EXPECT_THAT(cluster.score("logs 1 --tail many"), exits(2, HasSubstr("whole number")));
}

TEST_F(Logs, ATailMergesTheNodesByTimeAndReachesBackAsFarAsItMust) {
  const Cluster cluster({.output_limit = ""});
  // Each line waits for the one before it, which fixes their order across the nodes.
  cluster.submit("-N 2 -n 3 --restart 1", R"(case $SCORE_RESTART_COUNT.$RANK in
      0.0) echo early; exit 1 ;;
      1.0) echo quiet; gate second; printf '1%%\r100%%\n' ;;
      1.1) gate noise; seq 1 1500000 ;;
      1.2) gate first; echo far; gate third; echo last ;;
      esac)");
  for (const auto& [step, line] :
       {std::pair{"noise", "quiet"}, {"first", "1500000"}, {"second", "far"}, {"third", "100%"}}) {
    await(line, [&, line = line] { return contains(cluster.score("logs 1 --tail 1").out, line); });
    touch(step);
  }
  ASSERT_THAT(cluster.score("wait 1"), exits(0));
  EXPECT_THAT(cluster.score("logs 1 --tail 4 --label"), prints("1: 1500000\n2: far\n0: 100%\n2: last\n"));
  EXPECT_THAT(cluster.score("logs 1 --tail 5 --rank 0"), prints("early\nquiet\n100%\n"));
  EXPECT_THAT(cluster.score("logs 1 --tail 0"), prints(""));
}

TEST_F(Logs, FollowingGoesOnFromTheTailAndCanEndWithOneAttempt) {
  const Cluster cluster;
  cluster.submit("-N 1 --restart 1", R"([ $SCORE_RESTART_COUNT = 0 ] || { echo again; gate finish; exit; }
      seq 1 5; printf 6; gate go; echo 7; exit 1)");
  await("the output", [&] { return contains(cluster.score("logs 1").out, "6"); });
  Process all = cluster.spawn("head", "score logs 1 --follow --tail 2");
  Process first = cluster.spawn("head", "score logs 1 --follow --attempt 1");
  await("the tail", [&] { return all.out() == "5\n6"; });
  touch("go");
  EXPECT_THAT(first.wait(), prints("1\n2\n3\n4\n5\n67\n"));
  touch("finish");
  EXPECT_THAT(all.wait(), prints("5\n67\nagain\n"));
}

TEST_F(Logs, ATailIsWholeIfItLiesAfterAllThatWasDropped) {
  const Cluster cluster({.nodes = 1});
  cluster.submit("-N 1", "head -c 12000000 /dev/urandom | base64; echo end");
  ASSERT_THAT(cluster.score("wait 1"), exits(0));
  EXPECT_THAT(cluster.score("logs 1 --tail 1"), exits(0, IsEmpty()));
  EXPECT_THAT(cluster.score("logs 1 --tail 1"), prints("end\n"));
  EXPECT_THAT(cluster.score("logs 1 --tail 100000"), exits(125, HasSubstr("had no room")));
}

TEST_F(Logs, FollowingOneAttemptEndsEvenIfItsNodeIsLost) {
  Cluster cluster({.nodes = 1, .spares = 1});
  cluster.submit("-N 1 --restart 1", "echo $SCORE_NODE; gate never");
  Process first = cluster.spawn("head", "score logs 1 --follow --attempt 1");
  first.await_out("n1");
  cluster.host("n1").power_off();
  EXPECT_THAT(first.wait(), exits(0, HasSubstr("the node was lost")));
}

TEST_F(Logs, ATailDoesNotLeapOverAttemptsThatAreNoLongerKept) {
  const Cluster cluster({.nodes = 1, .slots = 1});
  cluster.submit("--preemptible", "echo $SCORE_RESTART_COUNT; touch up$SCORE_RESTART_COUNT; gate never");
  for (int count = 0; count < 32; ++count) {
    await_file(fmt::format("up{}", count));
    ASSERT_THAT(cluster.run("--priority 1", "true"), exits(0));
  }
  await_file("up32");
  const Outcome tail = cluster.score("logs 1 --tail 100");
  EXPECT_THAT(tail, exits(125, HasSubstr("attempt 2 is no longer kept")));
  EXPECT_THAT(tail.out, testing::StartsWith("2\n3\n"));
}

TEST_F(Logs, ATailOfAnArrayHasTheLatestTasks) {
  const Cluster cluster;
  cluster.submit("--array 0-4%1", "echo task $SCORE_ARRAY_INDEX");
  ASSERT_THAT(cluster.score("wait 1"), exits(0));
  EXPECT_THAT(cluster.score("logs 1 --tail 2 --follow --label"), prints("3.0: task 3\n4.0: task 4\n"));
}

}  // namespace
}  // namespace sc::test
