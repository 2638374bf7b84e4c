// Tests kept folders together with preemption, arrays and turns.
#include "tests/cluster/folders/folders_fixture.hpp"

namespace sc::test {
namespace {

class QueuedFolders : public FoldersTest {
 protected:
  // Runs the script on n1 until it prints, and lets an urgent job take that node. Returns what the next attempt
  // then finds on n2.
  std::string found_after_preemption(const std::string& script) {
    start({.nodes = 2, .slots = 1});
    Process job =
        start_job("--preemptible --keep out",
                  "[ $SCORE_RESTART_COUNT = 0 ] || { echo $SCORE_NODE $(cat out/*) >&2; exit; }; " + script);
    job.await_out("ready");
    submit("--priority 1 -w n1", "exec sleep 600");
    const Outcome outcome = job.wait();
    EXPECT_THAT(outcome, exits(0));
    const std::size_t found = outcome.err.find("\nn2");
    return found == std::string::npos ? outcome.err : lines(outcome.err.substr(found + 1)).front();
  }
};

TEST_F(QueuedFolders, APreemptedJobKeepsWhatItSavesOnTheStopSignal) {
  EXPECT_EQ(found_after_preemption("trap 'echo last > out/model; exit 0' TERM; echo first > out/model; "
                                   "(echo ready; exec sleep 600)"),
            "n2 last");
}

TEST_F(QueuedFolders, OneThatDiesOfTheSignalKeepsTheSaveThatWasUnderWay) {
  EXPECT_EQ(found_after_preemption("echo a > out/a; echo ready; sleep 0.3; echo b > out/b; exec sleep 600"),
            "n2 a b");
}

TEST_F(QueuedFolders, OneThatFailsInItsLastSaveKeepsNoPartOfThat) {
  EXPECT_EQ(
      found_after_preemption("trap 'echo torn > out/model; exit 1' TERM; echo whole > out/model; score keep; "
                             "(echo ready; exec sleep 600)"),
      "n2 whole");
}

TEST_F(QueuedFolders, NodesThatSaveOneAfterTheOtherAreNotCaughtOnDifferentSaves) {
  start({.nodes = 2, .slots = 1});
  const int job = submit("-N 2 --preemptible --keep out",
                         "echo 1 > out/$RANK; gate $TEST/save; sleep 0.$(($RANK * 5)); echo 2 > out/$RANK; "
                         "touch $TEST/saved; exec sleep 600");
  await_files(job, {"out/0:1", "out/1:1"});
  touch("save");
  await_file("saved");
  submit("--priority 1", "exec sleep 600");
  cluster().await_job(job, "queued");
  EXPECT_THAT(generation_of(job),
              testing::AnyOf(ElementsAre("out/0:2", "out/1:2"), ElementsAre("out/0:1", "out/1:1")));
}

TEST_F(QueuedFolders, EachTaskGetsTheSentFolderAndBringsBackResultsOfItsOwn) {
  start({.nodes = 2});
  shell("head", "echo rate > input");
  const char* script = "mkdir -p out; echo $(cat input) $SCORE_ARRAY_INDEX $(ls out) > result; mv result out";
  EXPECT_THAT(run_job("--array 1-6:2 --send --keep out", script), exits(0));
  EXPECT_EQ(shell("head", "grep -r '' out | sort"),
            "out/1/result:rate 1\nout/3/result:rate 3\nout/5/result:rate 5\n");

  const int detached = submit("--array 7-8 --send --keep out", script);
  EXPECT_THAT(cluster().score("wait {}", detached), exits(0));
  EXPECT_THAT(cluster().score("status"), prints(HasSubstr("waits for `score fetch 2`")));
  EXPECT_THAT(generation_of(detached), ElementsAre("out/7/result:rate 7", "out/8/result:rate 8"));
  EXPECT_THAT(cluster().score("status"), prints(Not(HasSubstr("score fetch"))));
  EXPECT_THAT(run_job("--array 0-1 --keep out", "true"), exits(125, HasSubstr("add --send")));
}

// Each freeze is longer than the second of quiet that a generation needs, and each turn is far shorter.
TEST_F(QueuedFolders, AFreezeInTheMiddleOfASaveIsNotTakenForQuiet) {
  start({.nodes = 2, .slots = 1, .watch = {R"(time_slice = "400ms")"}});
  for (int count = 0; count < 3; ++count) submit("--share -w n1", "exec sleep 600");
  const int job = submit(
      "--share -w n1 --keep out",
      "for part in a b; do echo 1 > out/$part; for i in $(seq 50); do sleep 0.01; done; done; exec sleep 600");
  await("a generation", [&] { return cluster().job(job).generation > 0; });
  EXPECT_THAT(generation_of(job), ElementsAre("out/a:1", "out/b:1"));
}

}  // namespace
}  // namespace sc::test
