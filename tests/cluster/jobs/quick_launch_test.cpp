// Tests the two short cuts of a launch: the spare keeper, and output that arrives with the job's end.
#include <algorithm>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class QuickLaunch : public ClusterTest {
 protected:
  // Waits until n1 has a spare keeper, and returns it.
  static pid_t await_spare(const Cluster& cluster) {
    pid_t spare = 0;
    await("a spare keeper", [&] {
      const Pids pids = cluster.host("n1").processes();
      const auto found = std::ranges::find_if(pids, is_waiting_spare);
      if (found != pids.end()) spare = *found;
      return spare != 0;
    });
    return spare;
  }

  static void close_port_of_n2(const Cluster& cluster) {
    must_run(cluster.host("n2").command(
        {"nft",
         "add table ip firewall; add chain ip firewall in { type filter hook input priority 0; }; "
         "add rule ip firewall in tcp flags == syn reject with tcp reset"}));
  }
};

TEST_F(QuickLaunch, EachJobGetsTheKeeperThatWasWaiting) {
  const Cluster cluster({.nodes = 1});
  for (int job = 0; job < 2; ++job) {
    const pid_t spare = await_spare(cluster);
    EXPECT_THAT(cluster.run("-N 1", "echo $PPID"), prints(fmt::format("{}\n", spare)));
  }
}

TEST_F(QuickLaunch, ASpareThatHasDiedFailsNoJob) {
  const Cluster cluster({.nodes = 1});
  const pid_t spare = await_spare(cluster);
  kill(spare, SIGKILL);
  await("the spare to die", [&] { return !inspect_process(spare); });
  EXPECT_THAT(cluster.run("-N 1", "echo ran"), prints("ran\n"));
  EXPECT_NE(await_spare(cluster), spare);
}

TEST_F(QuickLaunch, ASpareThatHangsIsKilledWithItsAttemptEvenByTheNextScored) {
  Cluster cluster({.nodes = 1, .timeout = "3s"});
  const pid_t spare = await_spare(cluster);
  kill(spare, SIGSTOP);
  const int job = cluster.submit("--stop-grace 100ms", "touch ran");
  // The next spare is started only once the last has been given an attempt.
  await("the next spare",
        [&] { return std::ranges::count_if(cluster.host("n1").processes(), is_waiting_spare) == 2; });
  cluster.daemon("n1").kill();
  cluster.start_daemon("n1");
  EXPECT_THAT(cluster.score("wait {}", job), exits(125));
  EXPECT_TRUE(inspect_process(spare).value_or(ProcessInfo{.state = 'Z'}).dead());
  EXPECT_THAT(cluster.run("-N 1", "ls ran"), exits(2));
}

TEST_F(QuickLaunch, AReloadLeavesOneSpare) {
  Cluster cluster({.nodes = 1});
  const pid_t before = await_spare(cluster);
  cluster.daemon("n1").signal(SIGHUP);
  await("the old spare to be reaped", [&] { return !inspect_process(before); });
  const pid_t after = await_spare(cluster);
  EXPECT_THAT(children_of(cluster.daemon("n1").pid()), Contains(after));
}

TEST_F(QuickLaunch, ShortOutputNeedsNoConnectionToItsNode) {
  const Cluster cluster({.nodes = 2});
  close_port_of_n2(cluster);
  const Outcome outcome = cluster.run("-N 2 --label", "echo out; echo err >&2");
  EXPECT_THAT(outcome, prints_lines({"0: out", "1: out"}));
  EXPECT_THAT(lines(outcome.err), UnorderedElementsAre("0: err", "1: err"));
}

TEST_F(QuickLaunch, NorDoesItWaitForTheNodesDisk) {
  const Cluster cluster({.nodes = 2});
  close_port_of_n2(cluster);
  // Nobody reads this pipe, so the keeper hangs when it writes its exit record.
  const char* script = "[ $RANK = 0 ] || { echo out; mkfifo $(echo state/scored-n2/attempts/*)/exit.new; }";
  EXPECT_THAT(cluster.run("-N 2", script), prints("out\n"));
  must_run({"sh", "-c", "cat state/scored-n2/attempts/*/exit.new"});
}

TEST_F(QuickLaunch, ANodeThatIsLostBeforeItIsReadComesInOrderAndKeepsTheExitCode) {
  Cluster cluster({.nodes = 2, .spares = 1});
  Process job = cluster.start_run("-N 2 --restart 2", R"(case $SCORE_RESTART_COUNT.$RANK in
      0.1) seq 600; gate fail; exit 1 ;;
      1.1) seq 600; touch printed; gate never ;;
      2.1) echo last ;;
    esac)");
  // A closed port would cancel a first attempt, so it is the second that `score run` cannot read.
  job.await_out("600\n");
  close_port_of_n2(cluster);
  touch("fail");
  await_file("printed");
  // n2 sends its lines within 250 ms, and n3 takes longer than that to find that this job hangs.
  EXPECT_THAT(cluster.run("-w n3 --hang-timeout 1s --startup-timeout 1m", "exec stay_put napping"), exits(124));
  cluster.host("n2").power_off();
  const Outcome outcome = job.wait();
  EXPECT_THAT(outcome, exits(0, HasSubstr("attempt 2 on n2 may be incomplete")));
  EXPECT_EQ(outcome.out, sequence(600) + sequence(600) + "last\n");
}

TEST_F(QuickLaunch, OutputOfEverySizeNearTheLimitArrivesOnce) {
  const Cluster cluster;
  for (const int count : {1, 270, 278, 279, 280, 2000}) {
    const Outcome outcome = cluster.run("-N 3", fmt::format("[ $RANK != 2 ] || seq {}", count));
    EXPECT_THAT(outcome, prints(sequence(count))) << count;
  }
}

// The parameter is a number of lines.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest asks for it
class NodeStopsAtLaunch : public ClusterTest, public testing::WithParamInterface<int> {};

TEST_P(NodeStopsAtLaunch, AndStillDeliversItsOutput) {
  Cluster cluster({.nodes = 2, .spares = 1});
  const std::string script = fmt::format(
      "[ $SCORE_RESTART_COUNT = 0 ] || exit 0; [ $RANK = 0 ] || {{ seq {}; kill {}; }}; exec sleep 600",
      GetParam(), cluster.daemon("n2").pid());
  EXPECT_THAT(cluster.run("-N 2 --restart 1", script), prints(sequence(GetParam())));
}

INSTANTIATE_TEST_SUITE_P(, NodeStopsAtLaunch, testing::Values(1, 2000), testing::PrintToStringParamName());

}  // namespace
}  // namespace sc::test
