// Tests that nothing stalls a heartbeat, that observers are optional, and that no wait is endless.
#include <fcntl.h>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Stall : public ClusterTest {};

// Returns a pipe that nobody reads, and that has no room for another byte.
Pipe make_full_pipe() {
  Pipe pipe = must(make_pipe());
  const int size = check_call(fcntl(pipe.write_end.get(), F_GETPIPE_SZ), "measure a pipe");
  must(write_all(pipe.write_end.get(), std::string(static_cast<std::size_t>(size), '\n')));
  return pipe;
}

TEST_F(Stall, NoHeartbeatIsMissedWithScbcastStoppedTheLogFullAndAReaderStalled) {
  // With this setting, a single lost node would restart the whole cluster.
  Cluster cluster({.watch = {R"(on_timeout = "cluster")"}, .node = absent_spare(), .start = false});
  const Pipe log = make_full_pipe();
  for (const auto& name : cluster.nodes() + Words{"scwatch"}) cluster.start_daemon(name, log.write_end.get());
  cluster.await_all_up();

  cluster.start_broadcast();
  cluster.subscribe().await_out("n3");
  cluster.daemon("scbcast").signal(SIGSTOP);

  const Pipe output = must(make_pipe());
  Process flood = cluster.start_run("-N 3 --restart 1", "exec yes", {.out = output.write_end.get()});
  await("the reader's pipe to fill", [&] { return is_full(output); });

  // Short jobs give the daemons something to log and to broadcast.
  for (int round = 0; round < 20; ++round) ASSERT_THAT(cluster.run("-N 3", "true"), exits(0));
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_progress(0, 3, 3s);

  EXPECT_THAT(types_of(cluster.events()),
              Each(testing::AnyOf("node.up", "link.up", "job.started", "job.ended")));
  EXPECT_EQ(cluster.job(job).state, "running");
  EXPECT_TRUE(flood.running());
}

TEST_F(Stall, ADaemonWhoseLogIsFullStillStops) {
  Cluster cluster({.nodes = 1, .start = false});
  const Pipe log = make_full_pipe();
  for (const char* name : {"n1", "scwatch"}) cluster.start_daemon(name, log.write_end.get());
  cluster.await_all_up();
  for (const char* name : {"n1", "scwatch"}) {
    cluster.daemon(name).signal(SIGTERM);
    EXPECT_THAT(cluster.daemon(name).wait(), exits(0)) << name;
  }
}

TEST_F(Stall, AClusterRestartSucceedsWithScbcastDead) {
  Cluster cluster;
  cluster.start_broadcast();
  cluster.subscribe().await_out("n3");
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.daemon("scbcast").kill();
  EXPECT_THAT(cluster.score("restart --yes"), exits(0));
  journal.await_writers(1, 3);
  touch("finish");
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));
  EXPECT_THAT(cluster.events("cluster.restarted"), SizeIs(1));
}

TEST_F(Stall, ASendThatNeverCompletesEndsAtItsDeadlineWithAReport) {
  // The timeout is long, so that the channel is still open when scored says goodbye on it.
  Cluster cluster({.nodes = 1, .timeout = "20s"});
  cluster.host("n1").cut_off();
  cluster.daemon("n1").signal(SIGTERM);
  EXPECT_THAT(cluster.daemon("n1").wait(), exits(0, ContainsRegex("WARNING.*acknowledge")));
}

TEST_F(Stall, ASiteCommandThatHangsIsKilledAtItsDeadline) {
  Cluster cluster({.watch = {R"(revive_command = ["sleep", "600"])", R"(give_up_action = ["touch", "gave-up"])",
                             R"(command_timeout = "1500ms")", "retries = 1"}});
  cluster.daemon("n3").kill();
  await_file("gave-up");
  cluster.await_only_daemons();
  EXPECT_THAT(cluster.events("node.lost"), SizeIs(1));
}

}  // namespace
}  // namespace sc::test
