// Tests `score run --pty` and `score attach`.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/keyboard.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

class Terminal : public ClusterTest {};
class Attach : public ClusterTest {};

TEST_F(Terminal, EachRankHasOneThatFollowsTheWindow) {
  const Cluster cluster({.nodes = 2});
  Keyboard user(cluster.host("head"), words("score run -N 2 --pty") + shell_job(R"sh(
      if [ $RANK = 0 ]; then gate finish; exit; fi
      trap 'echo "now $(stty size)"' WINCH
      test -t 1 && test -t 2 && printf '\033[31m%s\033[0m\r' "$(stty size </dev/tty)"
      until [ -e finish ]; do sleep 0.05; done)sh"));
  user.await_screen("\033[31m30 100\033[0m\r");
  await("the keyboard to be that of the silent rank 0", [&] { return user.is_raw(); });
  user.resize(50, 132);
  user.await_screen("now 50 132\r\n");
  touch("finish");
  EXPECT_EQ(user.process().wait().code, 0);
  EXPECT_FALSE(user.is_raw());
}

TEST_F(Terminal, PdbWorksAndCtrlCReachesTheProgram) {
  const Cluster cluster({.nodes = 1});
  write_file("bug.py", R"(import pdb, time
answer = 6 * 7
pdb.Pdb(nosigint=True).set_trace()
try:
    print("training")
    time.sleep(1000)
except KeyboardInterrupt:
    print("saved")
)");
  Keyboard user(cluster.host("head"), words("score run -N 1 --pty -- /usr/bin/python3 bug.py"));
  user.await_screen("(Pdb) ");
  user.type("p answerx\x7f\r");
  user.await_screen("42\r\n(Pdb) ");
  user.type("c\r");
  user.await_screen("training");
  user.type("\x03");
  user.await_screen("saved");
  EXPECT_EQ(user.process().wait().code, 0);
}

TEST_F(Terminal, CtrlCEndsAJobThatWouldRestartAndOneThatWaits) {
  const Cluster cluster({.nodes = 1});
  Keyboard user(cluster.host("head"), words("score run -n 2 --pty --restart always -- stay_put napping"));
  user.await_screen("there");
  user.await_screen("there");
  Keyboard queued(cluster.host("head"), words("score run -n 2 --pty -- true"));
  queued.await_screen("is waiting");
  queued.type("\x03");
  EXPECT_EQ(queued.process().wait().code, 130);
  user.type("\x03");
  EXPECT_EQ(user.process().wait().code, 130);
  EXPECT_FALSE(user.is_raw());
}

TEST_F(Terminal, TheKeyboardOutlastsAnEarlyCtrlDAndComesBackInAPause) {
  const Cluster cluster({.nodes = 1});
  cluster.submit("-n 2", "gate go");
  Keyboard user(cluster.host("head"),
                words("score run -N 1 --pty") + shell_job("cat; echo ended; read x; echo got $x; gate never"));
  user.await_screen("is waiting");
  user.type("\x04");
  touch("go");
  user.await_screen("ended");
  user.type("more\r");
  user.await_screen("got more");
  ASSERT_THAT(cluster.score("pause 2"), exits(0));
  await("the terminal to be given back", [&] { return !user.is_raw(); });
  user.type("\x03");
  EXPECT_EQ(user.process().wait().code, 130);
}

TEST_F(Terminal, ItWorksWithoutOneOnThisSide) {
  const Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.run("-N 1 --pty", "test -t 0 && stty size; cat"), prints("24 80\r\n"));
  EXPECT_THAT(run(cluster.host("head").command({"sh", "-c", "printf abc | score run -N 1 --pty wc -c"})),
              prints(HasSubstr("3\r\n")));
}

TEST_F(Attach, OneSenderAfterAnotherReachesADetachedJob) {
  const Cluster cluster({.nodes = 2});
  const int id = cluster.submit(
      "-N 2", R"([ $RANK = 1 ] && exit; echo ready; while read line; do echo "got $line"; done; exit 4)");
  const Pipe typed = must(make_pipe());
  Process first = cluster.spawn("head", "score attach 1", {.in = typed.read_end.get()});
  must(write_all(typed.write_end.get(), "one\n"));
  first.await_out("ready\ngot one\n");

  // A reader with nothing to say does not end the job's input, and leaving does not end the job.
  Process silent = cluster.spawn("head", "score attach 1");
  first.await_err("has taken the job's input over");
  silent.signal(SIGINT);
  EXPECT_THAT(silent.wait(), exits(130, HasSubstr("job 1 goes on")));

  const Outcome last = run(cluster.host("head").command({"sh", "-c", "echo two | score attach 1 --tail 1"}));
  EXPECT_EQ(last.code, 4);
  EXPECT_EQ(last.out, "got one\ngot two\n");
  EXPECT_EQ(first.wait().code, 4);
  EXPECT_THAT(cluster.score("logs {}", id), prints("ready\ngot one\ngot two\n"));
}

TEST_F(Attach, AJobThatNobodyAttachesToReadsNothingUntilSomeoneDoes) {
  const Cluster cluster({.nodes = 1});
  cluster.submit("-N 1", R"(cat; echo "no input"; until read line; do sleep 0.05; done; echo "got $line")");
  EXPECT_THAT(cluster.score("wait {}", cluster.submit("-N 1 --no-stdin", "cat")), exits(0));
  await_logs(cluster, 1, "no input");
  EXPECT_THAT(run(cluster.host("head").command({"sh", "-c", "echo late | score attach 1"})),
              prints("no input\ngot late\n"));
}

TEST_F(Attach, AVisitorWhoLeavesDoesNotMakeABatchJobWait) {
  const Cluster cluster({.nodes = 1});
  cluster.submit("-N 1", "read line; echo got $line; cat");
  const Pipe typed = must(make_pipe());
  Process visitor = cluster.spawn("head", "score attach 1", {.in = typed.read_end.get()});
  must(write_all(typed.write_end.get(), "one\n"));
  visitor.await_out("got one");
  visitor.kill();
  EXPECT_THAT(cluster.score("wait 1"), exits(0));
}

TEST_F(Attach, WithoutARankTheKeysGoToRankZeroWhereverTheyWentBefore) {
  const Cluster cluster({.nodes = 1});
  cluster.submit("-n 2 --pty", "read word; echo $RANK got $word");
  Process first(cluster.host("head").command({"sh", "-c", "echo one | score attach 1 --rank 1"}));
  first.await_out("1 got one");
  EXPECT_THAT(run(cluster.host("head").command({"sh", "-c", "echo two | score attach 1"})),
              prints(HasSubstr("0 got two")));
}

TEST_F(Attach, ItFindsADebuggerOnAnyRankAndLeavesItThere) {
  const Cluster cluster({.nodes = 2});
  write_file("bug.py",
             "import os\nrank = int(os.environ['RANK'])\nif rank == 3:\n    breakpoint()\nprint('on we go')\n");
  cluster.submit("-n 4 --pty", "/usr/bin/python3 bug.py");
  await_logs(cluster, 1, "(Pdb) ");
  for (const char* leave : {"\x1d", "c\r"}) {
    Keyboard user(cluster.host("head"), words("score attach 1 --rank 3 --tail 1"));
    user.await_screen("(Pdb) ");
    await("the keyboard to be the rank's", [&] { return user.is_raw(); });
    user.type("p rank * 11\r");
    user.await_screen("33\r\n(Pdb) ");
    user.type(leave);
    EXPECT_EQ(user.process().wait().code, 0);
    EXPECT_FALSE(user.is_raw());
  }
  EXPECT_EQ(cluster.job(1).state, "done");
}

}  // namespace
}  // namespace sc::test
