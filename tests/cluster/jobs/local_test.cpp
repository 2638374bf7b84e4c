// Tests `score run --local`, which needs no config and no root.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Local : public LoopbackTest {};

Words local_job(std::string_view options, std::string_view script) {
  return words("env -u SCORE_CONFIG score run") + words(options) + shell_job(script);
}

void expect_nothing_left() {
  await_no_processes_but({});
  EXPECT_THAT(list_folder("home"), IsEmpty());
  EXPECT_THAT(subgroups(sandbox().cgroup), IsEmpty());
}

TEST_F(Local, UsesEveryNodeByDefaultAndLeavesNothing) {
  const Outcome outcome = run(local_job("--local 3", "echo $SCORE_RANK/$SCORE_SIZE $SCORE_LOCAL_SIZE"));
  EXPECT_THAT(outcome, prints_lines({"0/3 1", "1/3 1", "2/3 1"}));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(started_processes(), IsEmpty());
  expect_nothing_left();
}

TEST_F(Local, HasAsManySlotsAsTheJobAsks) {
  const Outcome outcome = run(local_job("--local 2 -n 40", "echo $SCORE_LOCAL_SIZE"));
  EXPECT_THAT(outcome, prints_lines(Words(40, "20")));
}

TEST_F(Local, RestartsAndExitsAsTheJobDid) {
  const Outcome outcome = run(local_job("--local 1 --restart 1", "echo $SCORE_RESTART_COUNT; exit 4"));
  EXPECT_THAT(outcome, exits(4));
  EXPECT_EQ(outcome.out, "0\n1\n");
  expect_nothing_left();
}

TEST_F(Local, TwoClustersRunSideBySide) {
  Process first(local_job("--local 2", "touch first; gate second"));
  Process second(local_job("--local 2", "touch second; gate first"));
  EXPECT_THAT(first.wait(), exits(0));
  EXPECT_THAT(second.wait(), exits(0));
}

TEST_F(Local, CtrlCAtATerminalReachesTheRanksAsTheirStopSignal) {
  Process job(local_job("--local 1", "trap 'echo saved; exit' TERM; (echo ready; exec gate never)"));
  job.await_out("ready");
  // A terminal signals the whole process group.
  kill(-job.pid(), SIGINT);
  EXPECT_THAT(job.wait(), exits(130));
  EXPECT_EQ(job.out(), "ready\nsaved\n");
  expect_nothing_left();
}

TEST_F(Local, LeavesNothingOfANodeWhoseDaemonWasKilled) {
  const Journal journal;
  Process job(local_job("--local 3 -N 2 --restart 1 --stop-grace 100ms", journal.script("--daemonize")));
  const pid_t keeper = keeper_of(rank_process(journal.await_writers(0, 4), 1));
  kill(inspect_process(keeper).value().parent, SIGKILL);
  journal.await_writers(1, 4);
  touch("finish");
  EXPECT_THAT(job.wait(), exits(0));
  expect_nothing_left();
}

TEST_F(Local, LeavesNothingEvenAfterKillNine) {
  const Journal journal;
  Process job(local_job("--local 2 --stop-grace 100ms", journal.script("--daemonize")));
  journal.await_writers(0, 4);
  job.kill();
  expect_nothing_left();
}

}  // namespace
}  // namespace sc::test
