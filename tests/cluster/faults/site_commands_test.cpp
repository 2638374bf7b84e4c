// Tests the site commands, with which the watcher revives, gives up on and fences a node.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class SiteCommands : public ClusterTest {};

TEST_F(SiteCommands, ReviveBringsADaemonBackAndItsJobResumes) {
  install_script("revive", R"(echo "$@" >> revived; on-host "$2" "setsid --fork scored --log logs/revived")");
  Cluster cluster({.watch = {R"(revive_command = ["revive", "node={node}", "{host}"])"}});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.daemon("n2").kill();
  cluster.await_event("job.resumed");
  journal.await_progress(0, 3);
  EXPECT_THAT(lines(contents("revived")), AllOf(Not(IsEmpty()), Each("node=n2 n2")));
  EXPECT_EQ(cluster.job(job).attempts, 1);
}

TEST_F(SiteCommands, GiveUpFollowsTheLastRetry) {
  install_script("note", R"(echo "$@" >> notes; exit 1)");
  Cluster cluster({.watch = {R"(revive_command = ["note", "revive", "{node}"])",
                             R"(give_up_action = ["note", "give up", "{node}"])", "retries = 2"}});
  cluster.host("n3").power_off();
  await_text("notes", "give up");
  EXPECT_THAT(lines(contents("notes")), ElementsAre("revive n3", "revive n3", "give up n3"));
  EXPECT_EQ(cluster.node("n3").state, "lost");
}

TEST_F(SiteCommands, ARestartWaitsForTheFenceToSucceed) {
  install_script("fence", R"(echo "$1" >> fences; [ -e power-switch-works ])");
  Cluster cluster({.spares = 1, .watch = {R"(fence_command = ["fence", "{node}"])"}});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1", journal.script());
  journal.await_writers(0, 3);

  cluster.host("n2").cut_off();
  await_text("fences", "n2\nn2\n");
  EXPECT_EQ(cluster.job(job).attempts, 1);
  touch("power-switch-works");
  journal.await_writers(1, 3);
  EXPECT_THAT(lines(contents("fences")), Each("n2"));
}

TEST_F(SiteCommands, ANodeTakesNoWorkWhileItIsBeingFenced) {
  install_script("fence", "touch fencing; gate fenced");
  Cluster cluster({.spares = 1, .watch = {R"(fence_command = ["fence"])"}});
  const Journal journal;
  cluster.submit("-N 3 --restart 1", journal.script());
  const pid_t old_rank = rank_process(journal.await_writers(0, 3), 1);

  cluster.host("n2").cut_off();
  await_file("fencing");
  cluster.host("n2").reconnect();
  await("n2 to hear from the watcher again", [&] { return !is_alive(old_rank); });
  const int job = cluster.submit("-w n2", "test -e fenced");
  EXPECT_EQ(cluster.job(job).state, "queued");
  touch("fenced");
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));
}

TEST_F(SiteCommands, ANodeWithNoJobToMoveIsNotFenced) {
  Cluster cluster({.watch = {R"(fence_command = ["touch", "fenced"])"}});
  cluster.host("n3").cut_off();
  cluster.await_node("n3", "lost");
  cluster.host("n3").reconnect();
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(0));
  EXPECT_FALSE(std::filesystem::exists("fenced"));
}

}  // namespace
}  // namespace sc::test
