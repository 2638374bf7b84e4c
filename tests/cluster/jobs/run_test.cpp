// Tests what `score run` gives its ranks, and how it ends.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Running : public ClusterTest {};

TEST_F(Running, StartsOneRankOnEachNode) {
  const Cluster cluster;
  const Outcome outcome = cluster.score("run -N 3 -- uname -n");
  EXPECT_THAT(outcome, prints_lines({"n1", "n2", "n3"}));
  EXPECT_EQ(cluster.job(1).state, "done");
  EXPECT_EQ(cluster.job(1).exit_code, 0);
}

TEST_F(Running, TellsEachRankWhereItIs) {
  const Cluster cluster;
  EXPECT_THAT(
      cluster.run("-N 2 -n 4",
                  "echo job $SCORE_JOB_ID.$SCORE_RESTART_COUNT $SCORE_RANK/$SCORE_SIZE "
                  "$SCORE_NODE $SCORE_LOCAL_RANK/$SCORE_LOCAL_SIZE"),
      prints_lines({"job 1.0 0/4 n1 0/2", "job 1.0 1/4 n1 1/2", "job 1.0 2/4 n2 0/2", "job 1.0 3/4 n2 1/2"}));
}

TEST_F(Running, SetsWhatTorchrunWould) {
  const Cluster cluster;
  EXPECT_THAT(cluster.run("-N 2 --ranks-per-node 2 --restart 5",
                          "echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $GROUP_RANK/$GROUP_WORLD_SIZE "
                          "$MASTER_ADDR $TORCHELASTIC_RESTART_COUNT/$TORCHELASTIC_MAX_RESTARTS"),
              prints_lines({"0/4 0/2 0/2 192.0.2.2 0/5", "1/4 1/2 0/2 192.0.2.2 0/5",
                            "2/4 0/2 1/2 192.0.2.2 0/5", "3/4 1/2 1/2 192.0.2.2 0/5"}));

  const Words ports = lines(cluster.run("-N 3", "echo $MASTER_PORT").out);
  ASSERT_THAT(ports, SizeIs(3));
  EXPECT_THAT(ports, Each(ports[0]));
  EXPECT_GT(parse_number<int>(ports[0]), 1023);
}

TEST_F(Running, PassesOnTheCallersEnvironmentDirectoryAndUmask) {
  Cluster cluster;
  std::filesystem::create_directory("project");
  const Words caller =
      words("env -C project") + Words{"ODD=two words\xff", "sh", "-c", R"(umask 027; exec "$@")", "sh"};
  const Words job = words("score run -w n2") + shell_job(R"(echo "$ODD"; pwd -P; umask)");
  EXPECT_THAT(run(cluster.host("head").command(caller + job)),
              prints(fmt::format("two words\xff\n{}\n0027\n", std::filesystem::absolute("project").native())));
}

TEST_F(Running, PassesArgumentsUntouched) {
  Cluster cluster;
  const Words argv = words("score run -N 1 -- printf [%s]") + Words{"", "a b", "$HOME", "--label", "\xfe"};
  EXPECT_THAT(run(cluster.host("head").command(argv)), prints(HasSubstr("[][a b][$HOME][--label][\xfe]")));
}

TEST_F(Running, ExitsAsTheFirstRankThatFailedAndStopsTheRest) {
  Cluster cluster;
  EXPECT_THAT(cluster.run("-N 3", "[ $SCORE_RANK = 1 ] && exit 7; exec sleep 600"),
              exits(7, AllOf(HasSubstr("rank 1"), HasSubstr("n2"))));
  EXPECT_EQ(cluster.job(1).state, "failed");
  cluster.await_only_daemons();
}

TEST_F(Running, ExitsAsAShellWould) {
  const Cluster cluster;
  touch("not-a-program");
  EXPECT_THAT(cluster.run("-N 1", "kill -USR1 $$"), exits(128 + SIGUSR1));
  EXPECT_THAT(cluster.score("run -N 2 -- ./not-a-program"), exits(126, HasSubstr("not-a-program")));
  EXPECT_THAT(cluster.score("run -N 2 -- no-such-program"), exits(127, HasSubstr("no-such-program")));
}

TEST_F(Running, ARankThatEndsWellLeavesTheOthersRunning) {
  const Cluster cluster;
  const Journal journal;
  Process job = cluster.start_run("-N 2", "[ $SCORE_RANK = 0 ] && echo early && exit; " + journal.script());
  job.await_out("early");
  journal.await_progress(0, 1, 500ms);
  touch("finish");
  EXPECT_THAT(job.wait(), exits(0));
}

TEST_F(Running, RestartsAFailedJobUntilItsRestartsAreSpent) {
  const Cluster cluster;
  const std::string script = "echo $SCORE_RESTART_COUNT; [ $SCORE_RESTART_COUNT = 2 ] || exit 9";
  EXPECT_THAT(cluster.run("-N 1 --restart always", script), prints("0\n1\n2\n"));
  EXPECT_THAT(cluster.run("-N 1 --restart 1", script), exits(9));
  EXPECT_EQ(cluster.job(1).restarts, 2);
  EXPECT_EQ(cluster.job(2).restarts, 1);
}

TEST_F(Running, EndsAtItsTimeLimit) {
  Cluster cluster;
  EXPECT_THAT(cluster.run("-N 2 --time 500ms", "exec sleep 600"), exits(124, HasSubstr("time")));
  cluster.await_only_daemons();
}

TEST_F(Running, NamesTheNodeThatLacksTheDirectory) {
  Cluster cluster;
  std::filesystem::create_directories("nfs/project");
  ASSERT_THAT(cluster.spawn("n2", "mount -t tmpfs tmpfs nfs").wait(), exits(0));
  EXPECT_THAT(cluster.spawn("head", "env -C nfs/project score run -N 3 -- touch ran").wait(),
              exits(125, AllOf(HasSubstr("n2"), HasSubstr("nfs/project"))));
  EXPECT_FALSE(std::filesystem::exists("nfs/project/ran"));
}

TEST_F(Running, CtrlCGivesTheRanksTheirSignalAndGrace) {
  const Cluster cluster;
  Process job =
      cluster.start_run("-N 1 --stop-signal USR1 --stop-grace 1h",
                        "trap 'echo saving; gate saved; echo saved; exit' USR1; (echo ready; exec gate never)");
  job.await_out("ready");
  job.signal(SIGINT);
  job.await_out("saving");
  EXPECT_EQ(cluster.job(1).state, "stopping");

  touch("saved");
  EXPECT_THAT(job.wait(), exits(130));
  EXPECT_EQ(job.out(), "ready\nsaving\nsaved\n");
  EXPECT_EQ(cluster.job(1).state, "cancelled");
}

TEST_F(Running, ASecondCtrlCKills) {
  Cluster cluster;
  Process job = cluster.start_run("-N 1 --stop-grace 1h",
                                  "trap 'echo refusing' TERM; echo ready; while :; do sleep 0.02; done");
  job.await_out("ready");
  job.signal(SIGINT);
  job.await_out("refusing");
  job.signal(SIGINT);
  EXPECT_THAT(job.wait(), exits(130));
  cluster.await_only_daemons();
}

}  // namespace
}  // namespace sc::test
