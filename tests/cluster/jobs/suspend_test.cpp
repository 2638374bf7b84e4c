// Tests a `score run` that is suspended, as by Ctrl-Z.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Suspend : public ClusterTest {
 protected:
  static void await_stop(const Process& process) {
    await("`score run` to stop", [&] { return inspect_process(process.pid()).value().state == 'T'; });
  }

  static std::size_t connections_to_watcher(const Cluster& cluster) {
    return lines(must_run(cluster.host("head").command(words("ss -Htn state established dport = :9990"))))
        .size();
  }
};

TEST_F(Suspend, CtrlZPausesTheJobAndSaysSoAndFgResumesIt) {
  const Cluster cluster;
  const Journal journal;
  Process job = cluster.start_run("-N 2", journal.script());
  journal.await_writers(0, 2);
  job.signal(SIGTSTP);
  await_stop(job);
  EXPECT_THAT(job.err(), HasSubstr("job 1 is paused on every node; `fg`"));
  journal.await_silence();
  job.signal(SIGCONT);
  journal.await_progress(0, 2);
  touch("finish");
  EXPECT_THAT(job.wait(), exits(0));
}

// A job is cancelled within seconds only if its owner dies. So killing `score run` shows whether the new
// watcher still takes it for the owner.
TEST_F(Suspend, TheJobKeepsItsOwnerThroughARestartOfTheWatcher) {
  Cluster cluster;
  Process job = cluster.start_run("-N 2", "echo ready; gate never");
  job.await_out("ready");
  await("the proxy process", [&] { return !children_of(job.pid()).empty(); });
  job.signal(SIGSTOP);
  cluster.daemon("scwatch").kill();
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  await("the proxy process to connect", [&] { return connections_to_watcher(cluster) == 1; });
  EXPECT_EQ(cluster.job(1).state, "running");
  job.kill();
  cluster.await_job(1, "cancelled");
  cluster.await_only_daemons();
}

}  // namespace
}  // namespace sc::test
