// Tests unmodified MPICH and PyTorch programs.
#include <cstdlib>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Importing torch takes seconds of CPU for each rank.
constexpr Duration kTorchDeadline = 100s;

class Mpich : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    require(std::filesystem::exists(sandbox().scratch / "programs/mpi_ring"),
            "MPICH (libmpich-dev) at build time");
    // Debian's MPICH often hangs in MPI_Finalize over UCX's TCP transport, under any launcher.
    setenv("UCX_TLS", "sm,self", 1);
  }

  // Starts the cluster with one boot id on all nodes, because UCX shares memory only between processes that see
  // the same one.
  static void start_with_shared_memory(Cluster& cluster) {
    for (const auto& node : cluster.nodes()) {
      must_run(cluster.host(node).command(words("umount /proc/sys/kernel/random/boot_id")));
    }
    cluster.start_all();
  }
};

class Torch : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    const Words find_torch{"env", "/usr/bin/python3", "-c",
                           "import importlib.util as u; assert u.find_spec('torch')"};
    require(run(find_torch).code == 0, "PyTorch (python3-torch)");
    setenv("OMP_NUM_THREADS", "1", 1);
    // Debian builds PyTorch 2 without libuv.
    setenv("USE_LIBUV", "0", 1);
  }
};

TEST_F(Mpich, GivesTheRightAnswerOnThreeNodes) {
  Cluster cluster({.timeout = "3s", .start = false});
  start_with_shared_memory(cluster);
  EXPECT_THAT(
      cluster.score("run -N 3 -- mpi_ring"),
      prints_lines({"rank 0 of 3: left 2, sum 3, 1 on this node", "rank 1 of 3: left 0, sum 3, 1 on this node",
                    "rank 2 of 3: left 1, sum 3, 1 on this node"}));
}

TEST_F(Mpich, KnowsWhichRanksShareANode) {
  Cluster cluster({.timeout = "3s", .start = false});
  start_with_shared_memory(cluster);
  EXPECT_THAT(
      cluster.score("run -N 2 -n 3 --mpi pmi -- mpi_ring"),
      prints_lines({"rank 0 of 3: left 2, sum 3, 2 on this node", "rank 1 of 3: left 0, sum 3, 2 on this node",
                    "rank 2 of 3: left 1, sum 3, 1 on this node"}));
}

TEST_F(Mpich, AnAbortEndsTheJobWithItsCode) {
  Cluster cluster({.timeout = "3s", .start = false});
  start_with_shared_memory(cluster);
  EXPECT_THAT(cluster.score("run -N 3 -- mpi_ring 42"), exits(42));
  cluster.await_only_daemons();
}

TEST_F(Torch, GivesTheRightAnswerOnThreeNodes) {
  const Cluster cluster({.timeout = "3s"});
  EXPECT_THAT(cluster.start_run("-N 3", "exec torch_sum.py").wait(kTorchDeadline),
              prints_lines({"rank 0 of 3: sum 6", "rank 1 of 3: sum 6", "rank 2 of 3: sum 6"}));
}

TEST_F(Torch, ADeadlockInACollectiveIsRestarted) {
  const Cluster cluster({.timeout = "3s"});
  Process job =
      cluster.start_run("-N 2 --restart 1 --hang-timeout 4s --startup-timeout 2m", "exec torch_deadlock.py");
  EXPECT_THAT(job.wait(kTorchDeadline),
              exits(0, AllOf(HasSubstr("it hung"), ContainsRegex("rank 1: pid .*state S, in "))));
  EXPECT_THAT(lines(job.out()), ElementsAre("step 0: 2", "step 1: 2", "step 2: 2", "step 0: 2", "step 1: 2",
                                            "step 2: 2", "step 3: 2", "step 4: 2"));
}

TEST_F(Torch, WhyShowsTheCrashAndNotThePeerThatExitedFirst) {
  const Cluster cluster({.timeout = "3s"});
  // The shell stands for an interpreter that is slow to shut down.
  const Outcome job =
      cluster.start_run("-N 3 --stop-grace 0", "torch_crash.py; [ $RANK != 1 ] || gate never; exit 1")
          .wait(kTorchDeadline);
  ASSERT_THAT(job, exits(1, Not(HasSubstr("rank 1 on n2 exited"))));
  const std::string report = cluster.score("why").out;
  EXPECT_THAT(report,
              AllOf(HasSubstr("only a lost connection"), Not(HasSubstr("by peer")),
                    ContainsRegex("Traceback of rank 1, on n2:\n.*in read_sample.*KeyError.*direct cause.*"
                                  "in train.*RuntimeError: the batch is damaged")));
  EXPECT_THAT(cluster.score("why --json").out,
              ContainsRegex(R"("output":."rank":1,.*"traceback":."[^"]*Traceback)"));
}

TEST_F(Torch, AServerWhoseWorkerStopsFailsItsProbeAndIsRestarted) {
  if (!require(run(words("env curl --version")).code == 0, "curl")) return;
  const Cluster cluster({.timeout = "3s"});
  install_script("ask", "curl -sSf --noproxy '*' -m 60 127.0.0.1:30000 >>answers");
  const int id =
      cluster.submit("-N 2 --restart always --hang-timeout 4s --startup-timeout 2m --probe ask --stop-grace 0",
                     "echo $$ >pid$RANK; exec torch_serve.py 30000");
  await("an answer", [] { return contains(contents("answers"), "2 ranks, restart 0"); }, kTorchDeadline);
  kill(std::stoi(contents("pid1")), SIGSTOP);
  await("an answer again", [] { return contains(contents("answers"), "2 ranks, restart 1"); }, kTorchDeadline);
  EXPECT_THAT(cluster.events("job.hung"),
              Contains(testing::Field(&Event::message, ContainsRegex("rank 1: .*state T"))));
  EXPECT_EQ(cluster.job(id).restarts, 1);
}

TEST_F(Torch, AnElasticJobShrinksAndGrows) {
  Cluster cluster({.timeout = "2s"});
  Process job = cluster.start_run("-N 1:2 -w n1,n2 --grow-after 100ms", "exec torch_elastic.py");
  const auto await_line = [&](const char* line) {
    await(line, [&] { return contains(job.out(), line); }, kTorchDeadline);
  };
  await_line("attempt 0");
  cluster.host("n1").power_off();
  await_line("attempt 1");
  cluster.boot("n1");
  await_line("attempt 2");
  touch("finish");
  EXPECT_THAT(job.wait(kTorchDeadline), prints("attempt 0: 2 ranks on 2 nodes, led by n1\n"
                                               "attempt 1: 1 ranks on 1 nodes, led by n2\n"
                                               "attempt 2: 2 ranks on 2 nodes, led by n2\n"));
}

TEST_F(Torch, TrainingThatLosesANodeEndsAsIfUndisturbed) {
  Cluster cluster({.spares = 1, .timeout = "2s"});
  const Outcome undisturbed = cluster.start_run("-N 3", "exec torch_train.py first.pt").wait(kTorchDeadline);
  ASSERT_THAT(undisturbed, prints(HasSubstr("result ")));

  touch("hold");
  Process job = cluster.start_run("-N 3 --restart 1", "exec torch_train.py second.pt");
  await("the training to get halfway", [&] { return contains(job.out(), "holding"); }, kTorchDeadline);
  cluster.host("n2").power_off();
  std::filesystem::remove("hold");

  EXPECT_THAT(job.wait(kTorchDeadline), exits(0));
  EXPECT_THAT(lines(job.out()), ElementsAre("starting at step 0", "holding", "starting at step 20",
                                            lines(undisturbed.out).back()));
  EXPECT_THAT(cluster.job(2).nodes, ElementsAre("n1", "n4", "n3"));
}

}  // namespace
}  // namespace sc::test
