// Tests --array, --after and `score list`, as a user meets them.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Sweep : public ClusterTest {};
class PrivateSweep : public LoopbackTest {};

TEST_F(Sweep, AnAttachedRunPrintsEveryTasksOutputOnce) {
  const Cluster cluster;
  Words expected;
  for (int index = 1; index <= 300; ++index) expected.push_back(fmt::format("{0}.0: job 1, task {0}", index));
  EXPECT_THAT(cluster.run("--array 1-300 --label", "cat; echo job $SCORE_JOB_ID, task $SCORE_ARRAY_INDEX"),
              prints_lines(expected));
  EXPECT_THAT(cluster.score("logs 1 --label"), prints(join(expected, "\n") + "\n"));
  EXPECT_THAT(cluster.events("job.ended"), SizeIs(1));
}

TEST_F(Sweep, AReaderThatIsBehindCostsTheNodesFewConnections) {
  const Cluster cluster({.nodes = 1});
  const Pipe pipe = must(make_pipe());
  Process sweep = cluster.start_run("--array 1-200", "head -c 50000 /dev/zero", {.out = pipe.write_end.get()});
  cluster.await_job(1, "done");
  EXPECT_LT(list_folder(fmt::format("/proc/{}/fd", sweep.pid())).size(), 60U);
  EXPECT_THAT(Process({"sh", "-c", "head -c 10000000 | wc -c"}, {.in = pipe.read_end.get()}).wait(),
              prints("10000000\n"));
  EXPECT_THAT(sweep.wait(), exits(0));
}

TEST_F(Sweep, WaitLogsWhyAndListTakeTheArrayOrOneTask) {
  const Cluster cluster({.nodes = 2});
  const int sweep = cluster.submit("--array 0-5 --restart 1 --name sweep", R"(
      echo $SCORE_ARRAY_INDEX/$SCORE_RESTART_COUNT
      case $SCORE_ARRAY_INDEX/$SCORE_RESTART_COUNT in 1/0 | 3/* | 4/*) exit $((10 + SCORE_ARRAY_INDEX));; esac)");
  EXPECT_THAT(cluster.score("wait {}", sweep), exits(13, HasSubstr("4 of 6 tasks done, 2 failed (3-4)")));
  EXPECT_THAT(cluster.score("wait 1.1"), exits(0));
  EXPECT_THAT(cluster.score("wait 1_4"), exits(14, HasSubstr("job 1.4 failed")));
  EXPECT_THAT(cluster.score("wait 1.6"), exits(125, HasSubstr("job 1 has no task 6")));
  EXPECT_THAT(cluster.score("logs 1.1"), prints("1/0\n1/1\n"));
  EXPECT_THAT(cluster.score("why 1"),
              prints(AllOf(HasSubstr("2 failed (3-4)"), HasSubstr("job 1.3 (sweep)"), HasSubstr("| 3/1"))));
  EXPECT_THAT(cluster.score("why"), prints(HasSubstr("2 failed (3-4)")));
  EXPECT_THAT(cluster.score("why 1.4 --json"),
              prints(AllOf(HasSubstr(R"("job":1,"task":4)"), HasSubstr(R"("exit_code":14)"))));
  EXPECT_THAT(lines(cluster.score("list 1 --state failed").out),
              ElementsAre(HasSubstr("job 1: 4 of 6"), HasSubstr("JOB"), HasSubstr("1.3"), HasSubstr("1.4")));
  EXPECT_THAT(cluster.score("status --json"), prints(HasSubstr(R"("failed_tasks":"3-4")")));
}

TEST_F(Sweep, ALimitHoldsAndOneTaskCanBeCancelledOrAwaitedBeforeItBegins) {
  const Cluster cluster;
  Process sweep =
      cluster.start_run("--array 0-4%2", "touch began$SCORE_ARRAY_INDEX; gate go; echo $SCORE_ARRAY_INDEX");
  await_file("began0");
  await_file("began1");
  EXPECT_EQ(cluster.job(1).reason, "0 of 5 tasks done, 2 running, 3 waiting");
  Process last = cluster.spawn("head", "score logs -f 1.4");
  EXPECT_THAT(cluster.score("cancel 1.2"), exits(0));
  EXPECT_THAT(cluster.score("cancel 1.0"), exits(0));
  await_file("began3");
  touch("go");
  const Outcome outcome = sweep.wait();
  EXPECT_THAT(outcome, exits(130, HasSubstr("3 of 5 tasks done, 2 cancelled")));
  EXPECT_THAT(lines(outcome.out), UnorderedElementsAre("1", "3", "4"));
  EXPECT_THAT(last.wait(), prints("4\n"));
}

TEST_F(Sweep, TheQueueOutlastsATakeover) {
  Cluster cluster({.watchers = 3, .timeout = "3s"});
  const int sweep = cluster.submit("--array 1-40 --output out",
                                   "[ $SCORE_ARRAY_INDEX -le 20 ] || gate go; echo $SCORE_ARRAY_INDEX");
  const int next = cluster.submit(fmt::format("--after {}", sweep), "true");
  await("half of the tasks", [] { return lines(contents("out")).size() == 20; });
  const std::string leader = cluster.await_leader();
  cluster.daemon("scwatch@" + leader).kill();
  touch("go");
  cluster.await_leader(leader);
  EXPECT_THAT(cluster.score("wait {}", next), exits(0));
  EXPECT_THAT(cluster.score("wait {}", sweep), exits(0));
  EXPECT_THAT(lines(contents("out")), testing::UnorderedElementsAreArray(lines(sequence(40))));
}

TEST_F(Sweep, ListSaysWhatEachJobWaitsForAndWhenItStarts) {
  const Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.score("list"), prints("No jobs.\n"));
  cluster.submit("-n 2 --time 1h --name long", "gate go; false");
  cluster.submit("--priority -2 --name idle", "true");
  cluster.submit("-n 2 --time 1h --name next", "true");
  const int report = cluster.submit("--after 1 --name report", "touch ran");
  EXPECT_THAT(
      lines(cluster.score("list --state queued").out),
      ElementsAre(HasSubstr("PRIORITY"), ContainsRegex("next.*job 1 holds them; it should start within 1 h"),
                  ContainsRegex("report.*it runs after job 1"),
                  ContainsRegex("idle.*-2.*job 3 is ahead of it in the queue; it should start within 2 h")));
  EXPECT_THAT(cluster.score("list --json --name nex --mine"),
              prints(AllOf(HasSubstr(R"("expected_start":"20)"), Not(HasSubstr("idle")))));
  EXPECT_THAT(cluster.score("list --user nobody"), prints("No job matches.\n"));
  EXPECT_THAT(cluster.score("list --state pending"), exits(2, HasSubstr("queued,running")));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", report), exits(125, HasSubstr("after job 1, which failed")));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(PrivateSweep, RunsFromAJobFileWithNoCluster) {
  write_file("job.toml", "array = '0-9:3%2'\npriority = -1\nnodes = 1\ncommand = 'echo $SCORE_ARRAY_INDEX'\n");
  EXPECT_THAT(run(words("score run --local 2 --file job.toml")), prints_lines({"0", "3", "6", "9"}));
}

}  // namespace
}  // namespace sc::test
