// Tests --share on real ranks, which a cgroup freezes, or signals if the user has none.
#include <algorithm>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Sharing : public ClusterTest, public testing::WithParamInterface<bool> {};

void await_turns(const Cluster& cluster, int turns, Duration limit = kDeadline) {
  await(
      "both jobs to have their turns",
      [&] {
        const Status now = cluster.status();
        const auto is_over = [](const JobStatus& job) { return job.exit_code.has_value(); };
        return std::min(now.job(1).turns, now.job(2).turns) >= turns || std::ranges::any_of(now.jobs, is_over);
      },
      limit);
}

TEST_P(Sharing, AllRanksOfOneJobAreFrozenBeforeThoseOfTheOtherRun) {
  const Cluster cluster(
      {.nodes = 2, .slots = 1, .watch = {R"(time_slice = "150ms")"}, .plain_user = GetParam()});
  Process first = cluster.start_run("-N 2 --share", "exec run_spans finish");
  Process second = cluster.start_run("-N 2 --share", "exec run_spans finish");
  await_turns(cluster, 6);
  touch("finish");
  const Words ones = lines(first.wait().out);
  const Words others = lines(second.wait().out);
  EXPECT_GE(std::min(ones.size(), others.size()), 4U);
  for (const std::string& one : ones) {
    for (const std::string& other : others) {
      const auto end = [](const std::string& span, std::size_t which) {
        return std::stoll(words(span).at(which));
      };
      EXPECT_TRUE(end(one, 1) < end(other, 0) || end(other, 1) < end(one, 0)) << one << " overlaps " << other;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Sharing, testing::Bool(),
                         [](const auto& one) { return one.param ? "Signals" : "Cgroups"; });

TEST_F(Sharing, MpiAndPyTorchSurviveAThousandTurns) {
  const Words find_torch{"env", "/usr/bin/python3", "-c",
                         "import importlib.util as u; assert u.find_spec('torch')"};
  if (!require(
          std::filesystem::exists(sandbox().scratch / "programs/open_mpi_ring") && run(find_torch).code == 0,
          "Open MPI (libopenmpi-dev) at build time, and PyTorch (python3-torch)"))
    return;
  const Cluster cluster(
      {.nodes = 2, .slots = 1, .timeout = "3s", .watch = {R"(time_slice = "10ms")"}, .node = absent_spare()});
  touch("hold");
  Process torch =
      cluster.start_run("-N 2 --share --restart 1", "OMP_NUM_THREADS=1 USE_LIBUV=0 exec torch_loop.py");
  await("PyTorch to start", [&] { return contains(torch.out(), "looping"); }, 100s);
  Process mpi = cluster.start_run("-N 2 --share --restart 1 --mpi pmix",
                                  "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 exec open_mpi_ring loop");
  await_turns(cluster, 1000, 3min);
  std::filesystem::remove("hold");
  EXPECT_THAT(torch.wait(), exits(0, IsEmpty()));
  EXPECT_THAT(mpi.wait(), prints(HasSubstr("sum 1")));
  EXPECT_EQ(cluster.job(1).attempts + cluster.job(2).attempts, 2);
}

}  // namespace
}  // namespace sc::test
