// Tests how the daemons start, stop, reload and refuse to run twice.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Daemons : public ClusterTest {};

Path program_of(const Process& process) {
  std::error_code replacing_itself;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process.pid()), replacing_itself);
}

// Puts a fresh copy of a program first in $PATH. As in a package upgrade, it is a new file under the old name.
Path install(const std::string& program) {
  const Path installed = std::filesystem::absolute("bin") / program;
  std::filesystem::remove(installed);
  std::filesystem::copy_file(sandbox().scratch / "bin" / program, installed);
  return installed;
}

TEST_F(Daemons, StartInAnyOrder) {
  Cluster cluster({.nodes = 1, .start = false});
  cluster.start_broadcast();
  cluster.start_daemon("n1").await_err("head");
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n1\n"));
  cluster.subscribe().await_out("n1");
}

TEST_F(Daemons, SigtermMakesScoredStopItsRanksAndSayGoodbye) {
  Cluster cluster({.spares = 1, .watch = {R"(revive_command = ["touch", "revived"])"}});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1 --stop-grace 100ms", journal.script("--daemonize"));
  journal.await_writers(0, 6);

  cluster.daemon("n2").signal(SIGTERM);
  EXPECT_THAT(cluster.daemon("n2").wait(), exits(0));
  // A spare keeper leaves when its scored has gone, and no other process may be there by then.
  for (const pid_t pid : cluster.host("n2").processes())
    EXPECT_EQ(inspect_process(pid).value_or(ProcessInfo{.name = "sckeeper"}).name, "sckeeper");
  await("the spare keeper to leave too", [&] { return cluster.host("n2").processes().empty(); });
  // The job runs on for longer than the timeout, so n2 has had time to be declared lost by mistake.
  journal.await_progress(1, 6, 1500ms);
  EXPECT_EQ(cluster.node("n2").state, "absent");
  EXPECT_THAT(cluster.job(job).nodes, ElementsAre("n1", "n4", "n3"));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists("revived"));
}

TEST_F(Daemons, SigtermOfTheOthersLeavesJobsAlone) {
  Cluster cluster;
  cluster.start_broadcast();
  const Journal journal;
  const int job = cluster.submit("-N 3", journal.script());
  journal.await_writers(0, 3);

  for (const char* name : {"scbcast", "scwatch"}) {
    cluster.daemon(name).signal(SIGTERM);
    EXPECT_THAT(cluster.daemon(name).wait(), exits(0)) << name;
  }
  journal.await_progress(0, 3, 1s);
  cluster.start_daemon("scwatch");
  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 1);
}

TEST_F(Daemons, SighupReloadsTheConfigAndKeepsTheJobs) {
  Cluster cluster({.nodes = 2, .timeout = "3s", .node = absent_spare()});
  const Journal journal;
  const int job = cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);

  edit_file("cluster.toml", "slots = 2", "slots = 5");
  for (const char* name : {"n1", "n2", "scwatch"}) cluster.daemon(name).signal(SIGHUP);
  await("the new slots", [&] { return contains(cluster.score("status --json").out, R"("slots":5)"); });
  cluster.await_all_up();
  EXPECT_THAT(cluster.run("-w n1 -n 4", "uname -n"), prints("n1\nn1\nn1\nn1\n"));
  journal.await_progress(0, 2);
  EXPECT_EQ(cluster.job(job).attempts, 1);
}

TEST_F(Daemons, SighupRunsAnUpgradedProgram) {
  const Path scored = install("scored");
  const Path scwatch = install("scwatch");
  Cluster cluster({.nodes = 1, .timeout = "3s", .node = absent_spare()});
  Process job = cluster.start_run("-N 1 --restart 1", "echo before; gate go; echo after");
  job.await_out("before");

  install("scored");
  install("scwatch");
  ASSERT_NE(program_of(cluster.daemon("n1")), scored);
  for (const char* name : {"n1", "scwatch"}) cluster.daemon(name).signal(SIGHUP);
  await("the new programs to run", [&] {
    return program_of(cluster.daemon("n1")) == scored && program_of(cluster.daemon("scwatch")) == scwatch;
  });
  touch("go");
  EXPECT_THAT(job.wait(), prints("before\nafter\n"));
}

TEST_F(Daemons, SighupWithABrokenConfigChangesNothing) {
  Cluster cluster({.nodes = 1});
  cluster.start_broadcast();
  edit_file("cluster.toml", "timeout =", "timeuot =");
  for (const char* name : {"n1", "scwatch", "scbcast"}) {
    cluster.daemon(name).signal(SIGHUP);
    cluster.daemon(name).await_err("timeuot");
  }
  edit_file("cluster.toml", "timeuot =", "timeout =");
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n1\n"));
  EXPECT_TRUE(cluster.daemon("scbcast").running());
}

TEST_F(Daemons, ASecondOneOnTheSameStateNamesTheFirst) {
  Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.spawn("n1", "scored").wait(),
              exits(1, HasSubstr(std::to_string(cluster.daemon("n1").pid()))));
  EXPECT_THAT(cluster.spawn("head", "scwatch").wait(),
              exits(1, HasSubstr(std::to_string(cluster.daemon("scwatch").pid()))));
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n1\n"));
}

TEST_F(Daemons, ASecondHostThatClaimsANodesNameIsRefused) {
  Cluster cluster({.nodes = 1});
  std::filesystem::copy_file("cluster.toml", "clone.toml");
  edit_file("clone.toml", R"("state")", R"("clone-state")");
  edit_file("clone.toml", R"(address = "n1")", R"(address = "head")");
  const Process clone = cluster.spawn("head", "scored -c clone.toml --name n1", {.log = "clone"});

  await("the clone to be refused",
        [&] { return testing::Value(clone.err(), ContainsRegex("another|already")); });
  EXPECT_THAT(cluster.run("-N 1", "uname -n"), prints("n1\n"));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

TEST_F(Daemons, NameAPortThatIsTaken) {
  Cluster cluster({.nodes = 1, .start = false});
  const Fd watch_port = cluster.host("head").listen(9990);
  const Fd stream_port = cluster.host("head").listen(9904);
  const Fd node_port = cluster.host("n1").listen(9901);
  EXPECT_THAT(cluster.start_daemon("scwatch").wait(), exits(1, ContainsRegex("9990.*in use")));
  EXPECT_THAT(cluster.start_daemon("scbcast").wait(), exits(1, ContainsRegex("9904.*in use")));
  EXPECT_THAT(cluster.start_daemon("n1").wait(), exits(1, ContainsRegex("9901.*in use")));
}

}  // namespace
}  // namespace sc::test
