// Tests `score stack`, and the stacks that are saved when a job hangs, with programs that need no framework.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

class Stack : public ClusterTest {};
// It runs with cgroups, and without.
class StackOfFrozenJob : public ClusterTest, public testing::WithParamInterface<bool> {};

TEST_F(Stack, EqualStacksAreFoldedAndTheOddOneComesFirst) {
  const Cluster cluster({.plain_user = true});
  const int id =
      cluster.submit("-n 6", "if [ $RANK = 2 ]; then stay_put forking; else stay_put napping | cat; fi");
  const std::string text = await_stacks(cluster, id, "the other 5 are in `napping`");
  EXPECT_THAT(text, ContainsRegex("rank 2 on n2 is in the kernel.*; the other 5 are in `napping`.\n\n"
                                  "rank 2 on n2 .stay_put, pid [0-9]+., in state D in [a-z_]+:\n.*"
                                  "ranks 0-1,3-5 on n.1-3. .stay_put., sleeping in .*"
                                  "\n  napping +stay_put.cpp:[0-9]+\n  main +stay_put.cpp:[0-9]+\n"));
  EXPECT_THAT(text, Not(HasSubstr("(cat")));
  EXPECT_THAT(cluster.score("stack {} --all", id), prints(HasSubstr("5 threads such as \"cat\"")));
  EXPECT_THAT(cluster.score("stack {} --json", id), prints(HasSubstr(R"("ranks":[2],"state":"D")")));
}

TEST_F(Stack, RanksThatComputeAreBlamedForNothingAndLoseNoSignal) {
  const Cluster cluster({.nodes = 2});
  const int id = cluster.submit("-n 3", "if [ $RANK = 2 ]; then exec stay_put counting; else gate go; fi");
  await_stacks(cluster, id, "counting");
  for (int look = 0; look < 30; ++look)
    ASSERT_THAT(cluster.score("stack {} --json", id), prints(Not(HasSubstr(R"("odd":true)"))));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_P(StackOfFrozenJob, IsReadAndStaysFrozen) {
  const Cluster cluster({.nodes = 1, .plain_user = GetParam()});
  const int id = cluster.submit("-n 2", "echo $$ > pid$RANK; exec stay_put spinning");
  await_stacks(cluster, id, "all 2 ranks are in `spinning`");
  const pid_t rank = parse_pids(contents("pid1")).at(0);
  ASSERT_THAT(cluster.score("pause {}", id), exits(0));
  await("the freeze", [&] { return inspect_process(rank).value_or(ProcessInfo()).state != 'R'; });
  const auto time_on_cpu = [&] { return std::stoll(contents(fmt::format("/proc/{}/schedstat", rank))); };
  const std::chrono::nanoseconds before(time_on_cpu());
  for (int look = 0; look < 5; ++look)
    EXPECT_THAT(cluster.score("stack {}", id), prints(HasSubstr("all 2 ranks are in `spinning`")));
  // Each look costs it a few microseconds in the kernel. Had it run at all, that would have been a time slice.
  EXPECT_LT(std::chrono::nanoseconds(time_on_cpu()) - before, 5ms);
  await("it to be at rest", [&] { return inspect_process(rank).value_or(ProcessInfo()).state != 'R'; });

  ASSERT_THAT(cluster.score("resume {}", id), exits(0));
  await("the thaw", [&] { return inspect_process(rank).value_or(ProcessInfo()).state == 'R'; });
}

INSTANTIATE_TEST_SUITE_P(PlainUser, StackOfFrozenJob, testing::Bool());

TEST_F(Stack, APySpyThatNeverAnswersCostsOnlyThePythonFrames) {
  Cluster cluster({.nodes = 1});
  install_script("py-spy", "echo $$ > spy; exec sleep 1000");
  const int id = cluster.submit("-N 1", "exec /usr/bin/python3 -uc 'import time; print(1); time.sleep(1000)'");
  await("Python to start", [&] { return !cluster.score("logs {}", id).out.empty(); });
  EXPECT_THAT(cluster.score("stack {}", id), prints(AllOf(HasSubstr("_PyEval_EvalFrameDefault"),
                                                          HasSubstr("not all of it could be read in time"))));
  await("py-spy to be killed", [] { return !is_alive(parse_pids(contents("spy")).at(0)); });
  cluster.score("cancel {}", id);
  cluster.await_only_daemons();
}

TEST_F(Stack, ASilentNodeIsNamedAndTheRestAreShown) {
  Cluster cluster({.nodes = 2, .timeout = "1m"});
  const int id = cluster.submit("-N 2", "exec stay_put napping");
  await_stacks(cluster, id, "all 2 ranks");
  cluster.host("n2").cut_off();
  const Outcome outcome = cluster.score("stack {}", id);
  EXPECT_EQ(outcome.code, 125);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("rank 0 on n1 is in `napping`"),
                                 HasSubstr("n2: no stacks, because the node does not answer")));
}

TEST_F(Stack, AHangKeepsItsStacksThroughTheRestart) {
  const Cluster cluster;
  // The ranks are killed without a grace, so the stacks must be there before the stop.
  const Outcome outcome =
      cluster.run("-N 3 --hang-timeout 1s --startup-timeout 1m --stop-grace 0s --restart 1", R"(
      case $SCORE_RESTART_COUNT/$RANK in 0/1) echo leaving;; 0/*) exec stay_put napping;; esac)");
  EXPECT_EQ(outcome.code, 0);
  const std::string sentence = "rank 1 on n2 has ended; the other 2 are in `napping`";
  EXPECT_THAT(cluster.score("why 1"), prints(AllOf(HasSubstr(sentence), HasSubstr("| leaving"))));
  EXPECT_THAT(cluster.score("why 1 --json"),
              prints(ContainsRegex(R"("kind":"hung"[^}]*"node":"n2","rank":1,)")));
  EXPECT_THAT(cluster.score("stack 1"),
              prints(HasSubstr("attempt 1, just before it was stopped:\n" + sentence)));
  EXPECT_THAT(cluster.score("stack 1 --attempt 2"), exits(1, HasSubstr("neither runs nor has hung")));
  EXPECT_THAT(cluster.score("stack 1 --attempt 0"), exits(2));
}

TEST_F(Stack, EachRoleIsComparedWithItself) {
  const Cluster cluster({.nodes = 2});
  write_file("job.toml",
             "[[role]]\nname = 'server'\nranks = 2\ncommand = 'stay_put napping'\n"
             "[[role]]\nname = 'client'\ncommand = 'sleep 1000'");
  ASSERT_THAT(cluster.score("run --detach --file job.toml"), exits(0));
  EXPECT_THAT(await_stacks(cluster, 1, "all 2 ranks of server are in `napping`; no rank differs"),
              HasSubstr("rank 0 of client on n"));
}

}  // namespace
}  // namespace sc::test
