// Tests unmodified Open MPI programs, and how `--mpi auto` recognizes them.
#include <cstdlib>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

constexpr const char* kFirstOfTwo = "rank 0 of 2: left 1, sum 1, 1 on this node";
constexpr const char* kSecondOfTwo = "rank 1 of 2: left 0, sum 1, 1 on this node";

class OpenMpi : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    require(std::filesystem::exists(program("open_mpi_ring")), "Open MPI (libopenmpi-dev) at build time");
    // Idle ranks must yield, and no node can tell by itself that the test's hosts share their CPUs.
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", 1);
    // This stops Open MPI from looking for other fabrics, which takes most of a second.
    setenv("OMPI_MCA_pml", "ob1", 1);
  }

  static Path program(const char* name) { return sandbox().scratch / "programs" / name; }

  static void await_nothing_left(Cluster& cluster) {
    cluster.await_only_daemons();
    await("/dev/shm to empty", [] { return list_folder("/dev/shm").empty(); });
    EXPECT_THAT(list_folder("home"), IsEmpty()) << "in $TMPDIR";
  }

  // Starts a job that waits inside MPI while the file "hold" exists. Returns once every rank has got there.
  static Process start_held(const Cluster& cluster, std::string_view options, std::size_t ranks) {
    touch("hold");
    Process job = cluster.start_run(options, "exec open_mpi_ring hold");
    await("the ranks to add up", [&] { return lines(job.out()).size() == ranks; });
    return job;
  }

  static pid_t find_process(const Host& host, std::string_view name) {
    for (const pid_t pid : host.processes_but_spare()) {
      if (inspect_process(pid).value_or(ProcessInfo{}).name == name) return pid;
    }
    throw std::runtime_error(fmt::format("{} runs no {}", host.name(), name));
  }
};

TEST_F(OpenMpi, GivesTheRightAnswerOnThreeNodes) {
  Cluster cluster({.timeout = "3s"});
  EXPECT_THAT(
      cluster.score("run -N 3 -- open_mpi_ring"),
      prints_lines({"rank 0 of 3: left 2, sum 3, 1 on this node", "rank 1 of 3: left 0, sum 3, 1 on this node",
                    "rank 2 of 3: left 1, sum 3, 1 on this node"}));
  await_nothing_left(cluster);
}

TEST_F(OpenMpi, KnowsWhichRanksShareANode) {
  const Cluster cluster({.timeout = "3s", .plain_user = true});
  EXPECT_THAT(
      cluster.score("run -N 2 -n 3 -- open_mpi_ring"),
      prints_lines({"rank 0 of 3: left 2, sum 3, 2 on this node", "rank 1 of 3: left 0, sum 3, 2 on this node",
                    "rank 2 of 3: left 1, sum 3, 1 on this node"}));
  EXPECT_THAT(cluster.score("run -N 1 -n 2 -- open_mpi_ring"),
              prints_lines({"rank 0 of 2: left 1, sum 1, 2 on this node",
                            "rank 1 of 2: left 0, sum 1, 2 on this node"}));
}

TEST_F(OpenMpi, AScriptMayRunTwoProgramsInTurn) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  EXPECT_THAT(cluster.run("-N 2", "open_mpi_ring >/dev/null && open_mpi_ring"),
              prints_lines({kFirstOfTwo, kSecondOfTwo}));
}

TEST_F(OpenMpi, ARankThatAbortsOrLeavesEndsTheJob) {
  Cluster cluster({.nodes = 2, .timeout = "3s"});
  EXPECT_THAT(cluster.score("run -N 2 -- open_mpi_ring 42"),
              exits(42, HasSubstr("rank 1 on n2 called MPI_Abort with code 42")));
  EXPECT_THAT(cluster.score("run -N 2 -- open_mpi_ring leave"),
              exits(1, HasSubstr("rank 1 on n2 exited without calling MPI_Finalize")));
  for (const char* layout : {"-N 1 -n 2", "-N 2"}) {
    EXPECT_THAT(cluster.run(layout, "[ $RANK = 1 ] || exec open_mpi_ring"),
                exits(1, HasSubstr("exited while other")));
  }
  await_nothing_left(cluster);
}

TEST_F(OpenMpi, RestartsOnASpareWhenANodeIsLost) {
  Cluster cluster({.nodes = 2, .spares = 1, .timeout = "2s"});
  Process job = start_held(cluster, "-N 2 --restart 1", 2);
  cluster.host("n2").power_off();
  std::filesystem::remove("hold");
  EXPECT_THAT(job.wait(), prints_lines({kFirstOfTwo, kSecondOfTwo, kFirstOfTwo, kSecondOfTwo}));
  EXPECT_THAT(cluster.job(1).nodes, ElementsAre("n1", "n3"));

  // The test's hosts share /dev/shm, so n2's files survive its reboot, as if its keeper and scored had died
  // together.
  cluster.host("n2").power_on();
  cluster.start_daemon("n2");
  await_nothing_left(cluster);
}

TEST_F(OpenMpi, AKilledServerOrKeeperFailsTheJobAndLeavesNoFiles) {
  Cluster cluster({.nodes = 1, .timeout = "3s"});
  for (const auto& [victim, message] : {std::pair("scpmix", "the PMIx server on n1 was killed by SIGKILL"),
                                        std::pair("sckeeper", "the keeper on n1 died")}) {
    Process job = start_held(cluster, "-n 2", 2);
    EXPECT_THAT(list_folder("/dev/shm"), SizeIs(1));
    kill(find_process(cluster.host("n1"), victim), SIGKILL);
    EXPECT_THAT(job.wait(), exits(125, HasSubstr(message)));
    await_nothing_left(cluster);
  }
}

TEST_F(OpenMpi, RanksMayFinalizeAfterTheStopSignal) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  touch("hold");
  Process job = cluster.start_run("-N 2 --stop-grace 1m", "trap '' TERM; open_mpi_ring hold && echo finalized");
  await("the ranks to add up", [&] { return lines(job.out()).size() == 2; });
  Process cancel = cluster.spawn("head", "score cancel 1");
  cluster.await_job(1, "stopping");
  std::filesystem::remove("hold");
  EXPECT_THAT(lines(job.wait().out), Contains("finalized").Times(2));
}

TEST_F(OpenMpi, AutoSeesThroughLibrariesAndWrappers) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  write_file("job.sh", "cd /\nenv A=1 open_mpi_ring\n");
  for (const char* command : {"ring_in_library", "nice env A=1 open_mpi_ring", "sh job.sh"}) {
    EXPECT_THAT(cluster.score("run -N 2 -- {}", command), prints_lines({kFirstOfTwo, kSecondOfTwo})) << command;
  }
}

TEST_F(OpenMpi, OneThatAutoCannotSeeGetsTheWholeWorldToo) {
  Cluster cluster({.nodes = 2, .timeout = "3s"});
  const std::string hidden = "mpi=mpi; open_${mpi}_ring";
  EXPECT_THAT(cluster.run("-N 2", hidden), prints_lines({kFirstOfTwo, kSecondOfTwo}));
  EXPECT_THAT(cluster.run("-N 2", "[ $RANK = 0 ] || exit 0; " + hidden),
              exits(1, HasSubstr("exited while other")));
  await_nothing_left(cluster);
}

TEST_F(OpenMpi, AnMpichThatHasOnlyPmixGetsTheWholeWorld) {
  Cluster cluster({.nodes = 2, .timeout = "3s"});
  EXPECT_THAT(cluster.score("run -N 2 -n 3 -- pmix_only"),
              prints_lines({"rank 0 of 3: sum 3, 2 on this node of n1,n2",
                            "rank 1 of 3: sum 3, 2 on this node of n1,n2",
                            "rank 2 of 3: sum 3, 1 on this node of n1,n2"}));
  await_nothing_left(cluster);
}

TEST_F(OpenMpi, AJobMayRunMpirunItself) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  EXPECT_THAT(
      cluster.run("-N 2",
                  "[ $RANK = 1 ] || mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 open_mpi_sum"),
      prints("1\n1\n"));
}

TEST_F(OpenMpi, AutoFindsTheMpiOfMpi4py) {
  if (!require(run({"env", "/usr/bin/python3", "-c", "import mpi4py"}).code == 0, "mpi4py (python3-mpi4py)"))
    return;
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  write_file("sum.py", "from mpi4py import MPI\nprint(MPI.COMM_WORLD.allreduce(1))\n");
  EXPECT_THAT(cluster.score("run -N 2 -- /usr/bin/python3 sum.py"), prints_lines({"2", "2"}));
}

TEST_F(OpenMpi, AutoOffersBothInterfacesWhereEitherMayBeNeeded) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  const auto offered = [&](std::string_view options, std::string_view mention) {
    return cluster.run(options, fmt::format(": {}; echo ${{PMI_FD+pmi}} ${{PMIX_RANK+pmix}}", mention));
  };
  EXPECT_THAT(offered("", "true"), prints("pmi\n"));
  EXPECT_THAT(offered("-N 2", "true"), prints("pmi pmix\npmi pmix\n"));
  EXPECT_THAT(offered("", "open_mpi_ring"), prints("pmi pmix\n"));
  EXPECT_THAT(offered("", "mpirun open_mpi_ring"), prints("pmi\n"));
  EXPECT_THAT(offered("--mpi pmix", "true"), prints("pmix\n"));
  EXPECT_THAT(offered("--mpi pmi", "open_mpi_ring"), prints("pmi\n"));
  EXPECT_THAT(offered("--mpi none", "open_mpi_ring"), prints("\n"));
}

TEST_F(OpenMpi, NodesThatHaveDifferentBuildsStartNothing) {
  if (!require(std::filesystem::exists(program("mpi_ring")), "MPICH (libmpich-dev) at build time")) return;
  Cluster cluster({.nodes = 2, .timeout = "3s"});
  must_run(cluster.host("n2").command({"mount", "--bind", program("mpi_ring"), program("open_mpi_ring")}));
  EXPECT_THAT(cluster.score("run -N 2 -- open_mpi_ring"),
              exits(125, HasSubstr("uses Open MPI on n1 but MPICH on n2")));
}

TEST_F(OpenMpi, AServerThatCannotRunIsNamed) {
  Cluster cluster({.nodes = 2, .timeout = "3s"});
  must_run(cluster.host("n2").command({"mount", "--bind", "/dev/null", sandbox().scratch / "bin/scpmix"}));
  EXPECT_THAT(cluster.score("run -N 2 -- open_mpi_ring"),
              exits(125, HasSubstr("the PMIx server on n2 could not be run")));
  // A job that never calls the PMIx server runs without it. A job that does call it must fail, rather than run
  // as separate ranks.
  EXPECT_THAT(cluster.score("run -N 2 -- true"), exits(0));
  EXPECT_THAT(cluster.score("run -N 2 -- pmix_only"),
              exits(125, HasSubstr("the PMIx server on n2 could not be run")));
  await_nothing_left(cluster);
}

}  // namespace
}  // namespace sc::test
