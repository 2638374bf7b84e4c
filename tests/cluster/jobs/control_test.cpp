// Tests the subcommands that watch or act on a job.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Control : public ClusterTest {};

TEST_F(Control, WaitExitsAsTheJobDidEvenAfterwards) {
  const Cluster cluster;
  const int job = cluster.submit("-N 2", "gate go; exit 3");
  Process waiter = cluster.spawn("head", fmt::format("score wait {}", job));
  cluster.await_job(job, "running");
  EXPECT_TRUE(waiter.running());
  touch("go");
  EXPECT_THAT(waiter.wait(), exits(3));
  EXPECT_THAT(cluster.score("wait {}", job), exits(3));
}

TEST_F(Control, SignalReachesEveryRankOnceAndNotItsChildren) {
  const Cluster cluster;
  // USR1 must reach only the ranks. If it also killed a rank's child, `gate`, that rank would fail.
  Process job = cluster.start_run("-N 2 --label", R"(trap 'echo got' USR1; gate go & gate=$!; echo ready
      while ! wait $gate; do kill -0 $gate || exit; done)");
  job.await_out("0: ready");
  job.await_out("1: ready");
  EXPECT_THAT(cluster.score("signal 1 USR1"), exits(0));
  job.await_out("0: got");
  job.await_out("1: got");
  touch("go");
  EXPECT_THAT(job.wait(), prints_lines({"0: ready", "1: ready", "0: got", "1: got"}));
}

TEST_F(Control, CancelEndsAnAttachedRunWith130) {
  const Cluster cluster;
  Process job = cluster.start_run("-N 2 --restart always", "echo ready; exec sleep 600");
  job.await_out("ready");
  EXPECT_THAT(cluster.score("cancel 1"), exits(0));
  EXPECT_THAT(job.wait(), exits(130));
  EXPECT_EQ(cluster.job(1).state, "cancelled");
  EXPECT_EQ(cluster.job(1).attempts, 1);
}

TEST_F(Control, CancelThawsAPausedJobSoThatItGetsItsSignal) {
  const Cluster cluster;
  const int job = cluster.submit("-N 1", "trap 'touch saved; exit' TERM; (touch ready; exec gate never)");
  await_file("ready");
  ASSERT_THAT(cluster.score("pause {}", job), exits(0));
  cluster.await_job(job, "paused");
  EXPECT_THAT(cluster.score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster.score("wait {}", job), exits(130));
  EXPECT_TRUE(std::filesystem::exists("saved"));
}

TEST_F(Control, APauseDoesNotCountAgainstTheTimeLimit) {
  const Cluster cluster;
  const int job = cluster.submit("-N 1 --time 3s", "touch ready; gate go");
  await_file("ready");
  ASSERT_THAT(cluster.score("pause {}", job), exits(0));
  // A later job with the same time limit reaches it, which proves that enough time has passed.
  EXPECT_THAT(cluster.run("-N 1 --time 3s", "exec sleep 600"), exits(124));
  touch("go");
  EXPECT_THAT(cluster.score("resume {}", job), exits(0));
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));
}

TEST_F(Control, NamesAJobThatDoesNotExist) {
  const Cluster cluster({.nodes = 1});
  for (const char* verb : {"cancel", "pause", "resume", "logs", "wait"}) {
    const Outcome outcome = cluster.score("{} 77", verb);
    EXPECT_GT(outcome.code, 0) << verb;
    EXPECT_THAT(outcome.err, HasSubstr("77")) << verb;
    EXPECT_EQ(outcome.out, "") << verb;
  }
}

TEST_F(Control, StatusShowsNodesAndJobsToAPerson) {
  const Cluster cluster;
  const int job = cluster.submit("-w n2 --name nightly", "exec sleep 600");
  EXPECT_THAT(cluster.await_job(job, "running").nodes, ElementsAre("n2"));
  EXPECT_THAT(cluster.score("status"),
              prints(AllOf(HasSubstr("nightly"), HasSubstr("running"), HasSubstr("n2"))));
}

TEST_F(Control, EventsFollowsTheHistoryInOrder) {
  const Cluster cluster({.nodes = 1});
  const Process follower = cluster.spawn("head", "score events --json --follow");
  follower.await_out("node.up");
  ASSERT_THAT(cluster.run("-N 1", "true"), exits(0));
  follower.await_out("job.ended");

  const auto events = parse_events(follower.out());
  EXPECT_THAT(types_of(events), IsSupersetOf({"node.up", "job.started", "job.ended"}));
  EXPECT_EQ(types_of(events), types_of(cluster.events()));
  for (std::uint64_t seq = events.front().seq; const Event& event : events) EXPECT_EQ(event.seq, seq++);
}

}  // namespace
}  // namespace sc::test
