// Tests that a stop ends every process of a job, both with cgroups and as an unprivileged user without them.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Each of the two ranks writes to the journal, and so does its daemonized child, which ignores SIGTERM.
constexpr std::size_t kWriters = 4;
constexpr const char* kTwoRanks = "-N 2 --stop-grace 100ms";

class Containment : public ClusterTest, public testing::WithParamInterface<std::string> {
 protected:
  static ClusterPlan plan() { return {.nodes = 2, .plain_user = GetParam() == "subreaper"}; }
};

TEST_P(Containment, ACancelLeavesNothing) {
  Cluster cluster(plan());
  EXPECT_EQ(cluster.node("n1").containment, GetParam());
  const Journal journal;
  const int job = cluster.submit(kTwoRanks, journal.script("--daemonize"));
  const Stamps writers = journal.await_writers(0, kWriters);

  EXPECT_THAT(cluster.score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster.score("wait {}", job), exits(130));
  EXPECT_THAT(living(writers), IsEmpty());
  cluster.await_only_daemons();
}

TEST_P(Containment, AKilledScoreRunLeavesNothing) {
  Cluster cluster(plan());
  const Journal journal;
  Process job = cluster.start_run(kTwoRanks, journal.script("--daemonize"));
  const Stamps writers = journal.await_writers(0, kWriters);

  job.kill();
  cluster.await_job(1, "cancelled");
  EXPECT_THAT(living(writers), IsEmpty());
  cluster.await_only_daemons();
}

TEST_P(Containment, AKilledKeeperLeavesNothing) {
  Cluster cluster(plan());
  const Journal journal;
  const int job = cluster.submit(kTwoRanks, journal.script("--daemonize"));
  const Stamps writers = journal.await_writers(0, kWriters);

  kill(keeper_of(rank_process(writers, 1)), SIGKILL);
  EXPECT_THAT(cluster.score("wait {}", job), exits(125, HasSubstr("n2")));
  EXPECT_THAT(living(writers), IsEmpty());
  cluster.await_only_daemons();
}

TEST_P(Containment, TheNextScoredSweepsUpAfterAKeeperThatDiedWithTheLast) {
  Cluster cluster(plan());
  const Journal journal;
  const int job = cluster.submit(kTwoRanks, journal.script("--daemonize"));
  const Stamps writers = journal.await_writers(0, kWriters);

  const pid_t keeper = keeper_of(rank_process(writers, 1));
  cluster.daemon("n2").kill();
  kill(keeper, SIGKILL);
  cluster.start_daemon("n2");
  EXPECT_THAT(cluster.score("wait {}", job), exits(125));
  EXPECT_THAT(living(writers), IsEmpty());
}

TEST_P(Containment, AKeeperWhoseScoredStaysAwayKillsItsRanks) {
  Cluster cluster(plan());
  const Journal journal;
  cluster.submit("-N 2 --stop-grace 100ms --patience 300ms", journal.script("--daemonize"));
  const Stamps writers = journal.await_writers(0, kWriters);

  cluster.daemon("n2").kill();
  cluster.await_only_daemons();
  EXPECT_THAT(living(writers), IsEmpty());
}

TEST_P(Containment, AJobThatEndsWellLeavesNothing) {
  Cluster cluster(plan());
  EXPECT_THAT(cluster.run(kTwoRanks, "trap '' TERM; setsid --fork sleep 600"), exits(0));
  cluster.await_only_daemons();
}

TEST_P(Containment, ACancelCatchesARankThatKeepsForking) {
  Cluster cluster(plan());
  const int job = cluster.submit(
      kTwoRanks,
      "trap '' TERM; for i in $(seq 1000); do setsid --fork sleep 600; touch forking; done; sleep 600");
  await_file("forking");
  EXPECT_THAT(cluster.score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster.score("wait {}", job), exits(130));
  cluster.await_only_daemons();
}

TEST_P(Containment, PauseHoldsEveryProcessAndResumeReleasesThem) {
  const Cluster cluster(plan());
  const Journal journal;
  const int job = cluster.submit(kTwoRanks, journal.script("--daemonize"));
  journal.await_writers(0, kWriters);

  EXPECT_THAT(cluster.score("pause {}", job), exits(0));
  journal.await_silence();
  EXPECT_EQ(cluster.job(job).state, "paused");
  EXPECT_THAT(cluster.score("resume {}", job), exits(0));
  journal.await_progress(0, kWriters);
  EXPECT_EQ(cluster.job(job).state, "running");
}

std::string containment_case_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(, Containment, testing::Values("cgroup", "subreaper"), containment_case_name);

class Quarantine : public ClusterTest {};

// A task in a frozen cgroup-v1 group survives SIGKILL, like one that is stuck in a driver.
TEST_F(Quarantine, SetsAsideANodeWhoseProcessCannotBeKilled) {
  const Path& freezer = sandbox().freezer;
  if (!require(!freezer.empty(), "the cgroup-v1 freezer")) return;
  Cluster cluster({.nodes = 2, .watch = {R"(kill_timeout = "500ms")"}});
  const Journal journal;
  const int job = cluster.submit(kTwoRanks, journal.script());
  const std::string stuck = std::to_string(rank_process(journal.await_writers(0, 2), 0));
  std::filesystem::create_directory(freezer);
  write_file(freezer / "cgroup.procs", stuck);
  write_file(freezer / "freezer.state", "FROZEN");
  await_text(freezer / "freezer.state", "FROZEN");

  EXPECT_THAT(cluster.score("cancel {}", job), exits(0));
  cluster.await_node("n1", "quarantined");
  EXPECT_THAT(cluster.await_event("node.quarantined").message, AllOf(HasSubstr(stuck), HasSubstr("scribe")));
  EXPECT_THAT(cluster.score("wait {}", job), exits(130));
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n2\n"));

  write_file(freezer / "freezer.state", "THAWED");
  cluster.await_only_daemons();
  EXPECT_THAT(cluster.score("undrain n1"), exits(0));
  EXPECT_THAT(cluster.run("-w n1", "uname -n"), prints("n1\n"));
}

}  // namespace
}  // namespace sc::test
