// Tests that killing a daemon with `kill -9` and starting it again loses no job, exit code or output.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Crash : public ClusterTest {};

// This timeout is long enough that a daemon which is started again is always back before it.
constexpr const char* kLongTimeout = "20s";

TEST_F(Crash, AnAttachedJobOutlivesTheWatcher) {
  Cluster cluster;
  Process job = cluster.start_run("-N 2 --label", "echo before; gate go; echo after; gate end; exit 5");
  job.await_out("0: before");
  job.await_out("1: before");

  cluster.daemon("scwatch").kill();
  touch("go");
  job.await_out("0: after");
  job.await_out("1: after");
  touch("end");
  cluster.start_daemon("scwatch");
  EXPECT_THAT(job.wait(), exits(5));
  EXPECT_THAT(lines(job.out()), UnorderedElementsAre("0: before", "1: before", "0: after", "1: after"));
}

TEST_F(Crash, WithoutAWatcherOnlyJobsThatCouldRestartElsewhereFreeze) {
  Cluster cluster({.slots = 3});
  const Journal everywhere("everywhere");
  cluster.submit("-N 3 --restart 1", everywhere.script());
  const Journal leased("leased");
  const Journal unleased("unleased");
  const int job = cluster.submit("-N 2 --restart 1", leased.script());
  cluster.submit("-N 3", unleased.script());
  leased.await_writers(0, 2);
  unleased.await_writers(0, 3);
  everywhere.await_writers(0, 3);

  cluster.daemon("scwatch").kill();
  leased.await_silence();
  unleased.await_progress(0, 3);
  everywhere.await_progress(0, 3);
  cluster.start_daemon("scwatch");
  leased.await_progress(0, 2);
  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 1);
}

TEST_F(Crash, TheWatcherKeepsItsQueueHistoryAndExitCodes) {
  Cluster cluster({.nodes = 1, .slots = 1});
  const int ended = cluster.submit("-N 1", "echo kept; exit 3");
  const int running = cluster.submit("-N 1", "touch ready; gate go; exit 4");
  await_file("ready");
  const Words history = types_of(cluster.events());
  const int queued = cluster.submit("-N 1", "exit 5");

  cluster.daemon("scwatch").kill();
  touch("go");
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  EXPECT_THAT(cluster.score("wait {}", ended), exits(3));
  EXPECT_THAT(cluster.score("wait {}", running), exits(4));
  EXPECT_THAT(cluster.score("wait {}", queued), exits(5));
  EXPECT_THAT(cluster.score("logs {}", ended), prints("kept\n"));
  EXPECT_GT(cluster.submit("-N 1", "true"), queued);

  Words retold = types_of(cluster.events());
  retold.resize(history.size());
  EXPECT_EQ(retold, history);
}

TEST_F(Crash, EveryAcknowledgedJobRunsOnceThoughTheWatcherKeepsDying) {
  Cluster cluster({.nodes = 2});
  Words expected;
  std::vector<int> jobs;
  for (int round = 0; round < 8; ++round) {
    jobs.push_back(cluster.submit("-N 2", "echo $SCORE_JOB_ID.$SCORE_RANK >> ran"));
    for (const int rank : {0, 1}) expected.push_back(fmt::format("{}.{}", jobs.back(), rank));
    cluster.daemon("scwatch").kill();
    cluster.start_daemon("scwatch");
    cluster.await_all_up();
  }
  for (const int job : jobs) EXPECT_THAT(cluster.score("wait {}", job), exits(0));
  EXPECT_THAT(lines(contents("ran")), testing::UnorderedElementsAreArray(expected));
}

TEST_F(Crash, ANewScoredAdoptsTheRanksAndTheirOutput) {
  Cluster cluster({.timeout = kLongTimeout, .node = absent_spare()});
  Process job =
      cluster.start_run("-w n1 --restart 1", "seq 1 1000; gate go; seq 1001 2000; touch wrote; gate end");
  job.await_out("1000\n");

  cluster.daemon("n1").kill();
  touch("go");
  await_file("wrote");
  cluster.start_daemon("n1");
  job.await_out("2000\n");
  touch("end");
  EXPECT_THAT(job.wait(), prints(sequence(2000)));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

TEST_F(Crash, AJobThatEndsWhileScoredIsDeadKeepsItsExitCodeAndOutput) {
  Cluster cluster;
  const int job = cluster.submit("-w n1", "echo $$ > pid; gate go; echo last words; exit 6");
  await_text("pid", "\n");
  const pid_t rank = parse_pids(contents("pid")).at(0);

  cluster.daemon("n1").kill();
  touch("go");
  await("the rank to end", [&] { return !is_alive(rank); });
  cluster.start_daemon("n1");
  EXPECT_THAT(cluster.score("wait {}", job), exits(6));
  EXPECT_THAT(cluster.score("logs {}", job), prints("last words\n"));
}

TEST_F(Crash, AScoredThatReturnsAfterItWasLostResumesTheAttempt) {
  Cluster cluster({.node = absent_spare()});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.daemon("n2").kill();
  cluster.await_job(job, "paused");
  cluster.start_daemon("n2");
  journal.await_progress(0, 3, 300ms);
  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 1);
}

TEST_F(Crash, ANodeThatHoldsRanksRefusesAWatcherThatLostItsStore) {
  Cluster cluster({.nodes = 1});
  const Journal journal;
  cluster.submit("-N 1", journal.script());
  const Stamps ranks = journal.await_writers(0, 1);

  cluster.daemon("scwatch").kill();
  remove_tree("state/scwatch");
  cluster.start_daemon("scwatch");
  cluster.daemon("n1").await_err("store");
  journal.await_progress(0, 1, 1s);
  EXPECT_THAT(living(ranks), SizeIs(1));
}

}  // namespace
}  // namespace sc::test
