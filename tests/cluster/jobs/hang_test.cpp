// Tests hang detection. To show that a job is rightly left alone, a test waits until a second job with the same
// timeout has been stopped as hung.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Hang : public ClusterTest {
 protected:
  static void outlast(const Cluster& cluster, std::string_view timeout) {
    EXPECT_THAT(cluster.run(fmt::format("-N 1 --hang-timeout {}", timeout), "gate never"), exits(124));
  }
};

class Notify : public Hang {
 protected:
  void SetUp() override {
    Hang::SetUp();
    require(run(words("env systemd-notify --version")).code == 0, "systemd-notify (systemd)");
  }
};

TEST_F(Hang, ASilentJobIsStoppedWithWhatEachRankWasDoing) {
  Cluster cluster;
  const Outcome outcome =
      cluster.run("-N 2 --hang-timeout 500ms --startup-timeout 1m", "echo up; exec sleep 100");
  EXPECT_THAT(outcome, exits(124, AllOf(HasSubstr("no rank wrote any output"),
                                        ContainsRegex("rank 0: pid [0-9]+ .sleep, state S, in [a-z_]*sleep"),
                                        ContainsRegex("rank 1: pid [0-9]+ .sleep"))));
  cluster.await_only_daemons();
}

TEST_F(Hang, OneRanksOutputSpeaksForTheJobAndASlowStarterIsLeftAlone) {
  const Cluster cluster;
  const int talker = cluster.submit("-N 2 --hang-timeout 2s --startup-timeout 1m",
                                    "until [ -e go ]; do [ $RANK = 0 ] || echo .; sleep 0.05; done");
  const int slow = cluster.submit("-N 2 --hang-timeout 2s --startup-timeout 1m", "gate go; echo up");
  outlast(cluster, "3s");
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", talker), exits(0));
  EXPECT_THAT(cluster.score("wait {}", slow), exits(0));
}

TEST_F(Hang, AStartThatTakesTooLongNamesItsOption) {
  const Cluster cluster;
  EXPECT_THAT(cluster.run("-N 2 --hang-timeout 1h --startup-timeout 300ms", "gate never"),
              exits(124, HasSubstr("a longer --startup-timeout")));
}

TEST_F(Hang, APausedJobAndOneWithASlowReaderAreLeftAlone) {
  const Cluster cluster;
  const int paused = cluster.submit("-N 2 --hang-timeout 2s --startup-timeout 1m",
                                    "until [ -e go ]; do echo .; touch up$RANK; sleep 0.05; done");
  await_file("up0");
  await_file("up1");
  ASSERT_THAT(cluster.score("pause {}", paused), exits(0));
  Pipe unread = must(make_pipe());
  Process blocked = cluster.start_run("-N 1 --hang-timeout 2s --startup-timeout 1m", "yes | head -c 30000000",
                                      {.out = unread.write_end.get()});
  await("the pipe to fill", [&] { return is_full(unread); });
  outlast(cluster, "4s");

  touch("go");
  ASSERT_THAT(cluster.score("resume {}", paused), exits(0));
  EXPECT_THAT(cluster.score("wait {}", paused), exits(0));
  unread.write_end.reset();
  EXPECT_THAT(must(read_to_end(unread.read_end.get(), 64 * kMiB)), SizeIs(30'000'000));
  EXPECT_THAT(blocked.wait(), exits(0));
}

TEST_F(Hang, OnlyAMatchingLineCountsAndAHangCostsARestart) {
  const Cluster cluster;
  EXPECT_THAT(
      cluster.run("-N 2 --restart 1 --hang-timeout 500ms --startup-timeout 1m --progress-regex ^step.[0-9]",
                  "echo step 1 >&2; while sleep 0.05; do echo still here; done"),
      exits(124, AllOf(HasSubstr("restarted"), HasSubstr("no line matched"))));
  EXPECT_EQ(cluster.job(1).restarts, 1);
  EXPECT_THAT(cluster.run("--hang-timeout 1s --progress-regex (", "true"), exits(125, HasSubstr("missing )")));
  EXPECT_THAT(cluster.run("--progress-regex step", "true"), exits(125, HasSubstr("add --hang-timeout")));
}

TEST_F(Hang, AProbeKeepsASilentServerAliveUntilItFails) {
  Cluster cluster;
  install_script("ask", "echo $SCORE_NODE >>asked; [ ! -e broken ] || { echo 'HTTP 503' >&2; exit 22; }");
  const int id = cluster.submit("-N 2 --hang-timeout 2s --startup-timeout 1m --probe ask", "gate never");
  outlast(cluster, "3s");
  EXPECT_EQ(cluster.job(id).state, "running");
  touch("broken");
  EXPECT_THAT(cluster.score("wait {}", id),
              exits(124, AllOf(HasSubstr("the probe exited with status 22"), Not(HasSubstr("503")))));
  EXPECT_THAT(cluster.score("logs {}", id), exits(0, HasSubstr("HTTP 503")));
  EXPECT_THAT(lines(contents("asked")), Each("n1"));
  cluster.await_only_daemons();
}

TEST_F(Hang, AProbeThatHangsDoesNotHoldUpTheJobsEnd) {
  Cluster cluster;
  install_script("ask", "trap '' TERM; touch asked; gate never");
  EXPECT_THAT(cluster.run("-N 1 --hang-timeout 1h --probe ask", "gate asked"), exits(0));
  cluster.await_only_daemons();
}

TEST_F(Notify, OneRankThatFallsSilentIsNamed) {
  const Cluster cluster;
  const int id = cluster.submit("-N 2 --hang-timeout 2s --startup-timeout 1m", R"(
      systemd-notify --ready || exit 9
      until [ -e stuck$RANK ]; do systemd-notify WATCHDOG=1; sleep 0.1; done
      while sleep 0.1; do echo still here; done)");
  outlast(cluster, "3s");
  EXPECT_EQ(cluster.job(id).state, "running");
  touch("stuck1");
  EXPECT_THAT(cluster.score("wait {}", id), exits(124, HasSubstr("rank 1 on n2 sent no WATCHDOG=1")));
}

TEST_F(Notify, AnotherUserCannotSpeakForARank) {
  const Cluster cluster;
  Process job = cluster.start_run("-N 1 --notify --hang-timeout 1h", R"(
      setpriv --reuid 65534 systemd-notify WATCHDOG=trigger || exit 9
      touch sent; gate go; systemd-notify WATCHDOG=trigger; gate never)");
  await_file("sent");
  outlast(cluster, "500ms");
  EXPECT_EQ(cluster.job(1).state, "running");
  touch("go");
  EXPECT_THAT(job.wait(), exits(124, HasSubstr("rank 0 on n1 sent WATCHDOG=trigger")));
}

}  // namespace
}  // namespace sc::test
