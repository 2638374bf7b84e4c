// Tests `score shell`.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/keyboard.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

class Shell : public ClusterTest {
 protected:
  static int start_job(const Cluster& cluster, const std::string& options,
                       const std::string& script = "gate finish") {
    const int id = cluster.submit("-N 2 " + options, "touch up$RANK; " + script);
    await_file("up0");
    await_file("up1");
    return id;
  }
  static Process beside(const Cluster& cluster, std::string_view arguments, std::string_view script,
                        const Streams& streams = {}) {
    return Process(cluster.host("head").command(words("score shell") + words(arguments) + shell_job(script)),
                   streams);
  }
  static pid_t await_pid(const Path& file) {
    await_text(file, "\n");
    return parse_pids(contents(file)).at(0);
  }
};

TEST_F(Shell, ACommandHasTheRanksNodeVariablesFolderAndCgroup) {
  const Cluster cluster({.nodes = 2});
  start_job(cluster, "", "grep ^0:: /proc/self/cgroup > cgroup$RANK; gate finish");
  await_text("cgroup1", "\n");
  const Outcome outcome = beside(cluster, "1 --rank 1",
                                 "echo $(hostname) $RANK $PMI_FD; grep ^0:: /proc/self/cgroup; pwd >&2; exit 7")
                              .wait();
  EXPECT_THAT(outcome, exits(7, std::filesystem::current_path().native() + "\n"));
  EXPECT_EQ(outcome.out, "n2 1\n" + contents("cgroup1"));
  EXPECT_THAT(cluster.score("shell 1 -- hostname"), prints("n1\n"));
  EXPECT_THAT(cluster.score("shell 1 -- no-such-program"), exits(127, HasSubstr("cannot run no-such-program")));
  EXPECT_THAT(cluster.score("shell 1 --rank 2"), exits(125, HasSubstr("has no rank 2")));
  touch("finish");
  EXPECT_THAT(cluster.score("wait 1"), exits(0));
  EXPECT_THAT(cluster.score("logs 1"), prints(""));
  EXPECT_THAT(cluster.score("shell 1"), exits(125, HasSubstr("not running")));
}

TEST_F(Shell, LargeInputAndOutputArriveExactly) {
  const Cluster cluster({.nodes = 2});
  start_job(cluster, "");
  const std::string data = noise(5 * kMiB);
  write_file("data", data);
  const Outcome outcome = run(cluster.host("head").command({"sh", "-c", "score shell 1 -- cat < data"}));
  EXPECT_EQ(outcome.code, 0);
  EXPECT_TRUE(outcome.out == data);
}

TEST_F(Shell, AtATerminalItHasJobControlAndTheWindowsSize) {
  const Cluster cluster({.nodes = 2, .plain_user = true});
  setenv("SHELL", "/bin/bash", 1);
  start_job(cluster, "");
  Keyboard user(cluster.host("head"), words("score shell 1 --rank 1"));
  await("the terminal to be the shell's", [&] { return user.is_raw(); });
  user.type("echo $TERM $(stty size) $(hostname)\r");
  user.await_screen("xterm 30 100 n2");
  user.type("sh -c 'trap \"stty size\" WINCH; echo ready$RANK; while :; do sleep 0.05; done'\r");
  user.await_screen("ready1");
  user.resize(50, 132);
  user.await_screen("50 132");
  user.type("\x03");
  user.await_screen("$ ");
  user.type("exit 3\r");
  EXPECT_EQ(user.process().wait().code, 3);
  EXPECT_FALSE(user.is_raw());
  EXPECT_EQ(cluster.job(1).state, "running");
}

TEST_F(Shell, ItDiesWithItsAttemptAndWithItsVisitor) {
  Cluster cluster({.nodes = 2});
  // The grace is longer than the test would wait, so a shell that ignores signals must not use it.
  start_job(cluster, "--restart 1 --stop-grace 10m",
            "gate fail$SCORE_RESTART_COUNT; exit $((1 - SCORE_RESTART_COUNT))");
  const std::string stubborn = "trap '' TERM HUP; echo $$ > {}; exec sleep 1000";
  Process killed = beside(cluster, "1", fmt::format(fmt::runtime(stubborn), "first"));
  const pid_t first = await_pid("first");
  killed.kill();
  await("the shell to follow its visitor", [&] { return !is_alive(first); });

  Process outlived = beside(cluster, "1", fmt::format(fmt::runtime(stubborn), "second"));
  const pid_t second = await_pid("second");
  touch("fail0");
  EXPECT_THAT(outlived.wait(), exits(125, HasSubstr("the attempt has ended")));
  await("the next attempt", [&] { return cluster.job(1).restarts == 1 && cluster.job(1).state == "running"; });
  EXPECT_FALSE(is_alive(second));

  await("a shell to be possible", [&] { return cluster.score("shell 1 -- true").code == 0; });
  Process last = beside(cluster, "1", fmt::format(fmt::runtime(stubborn), "third"));
  await_pid("third");
  touch("fail1");
  EXPECT_THAT(cluster.score("wait 1"), exits(0));
  EXPECT_THAT(last.wait(), exits(125));
  cluster.await_only_daemons();
}

TEST_F(Shell, AFrozenJobLetsNobodyIn) {
  const Cluster cluster({.nodes = 2});
  start_job(cluster, "");
  ASSERT_THAT(cluster.score("pause 1"), exits(0));
  await_stacks(cluster, 1, "frozen");
  EXPECT_THAT(cluster.score("shell 1 -- true"), exits(125, HasSubstr("the job is frozen")));
}

}  // namespace
}  // namespace sc::test
