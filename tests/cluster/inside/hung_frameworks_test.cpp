// Tests what `score why` says of unmodified PyTorch 2 and MPI programs that hang.
#include <cstdlib>

#include "tests/cluster/fixture.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

struct HangCase {
  const char* fault;
  const char* sentence;
  const char* blamed;
};

constexpr const char* kRankTwo = R"("node":"n2","rank":2,)";
constexpr const char* kNobody = R"("node":null,"rank":null,)";

std::string name_of_case(const testing::TestParamInfo<HangCase>& info) { return info.param.fault; }

// The timeout counts only from the last step that succeeds, however long a busy machine takes to get there.
void expect_hang(const Cluster& cluster, const std::string& command, const HangCase& expected) {
  const Words run =
      words("score run -n 3 --stop-grace 0s --hang-timeout 4s --startup-timeout 3m --progress-regex");
  EXPECT_THAT(Process(cluster.host("head").command(run + Words{"step 2"} + shell_job(command))).wait(200s),
              exits(124));
  EXPECT_THAT(cluster.score("why"), prints(ContainsRegex(expected.sentence)));
  EXPECT_THAT(cluster.score("why --json"),
              prints(ContainsRegex(R"("kind":"hung"[^}]*)" + std::string(expected.blamed))));
}

class TorchTwo : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    const std::string programs = SCOREWATCH_SOURCE_DIR "/build/pytorch/bin";
    require(std::filesystem::exists(programs + "/py-spy"), "PyTorch 2 and py-spy; run scripts/pytorch");
    setenv("OMP_NUM_THREADS", "1", 1);
    install_script("train", fmt::format(R"sh("{}/python" {}/programs/torch_stuck.py "$@")sh", programs,
                                        sandbox().scratch.native()));
  }
};

class HungTorch : public TorchTwo, public testing::WithParamInterface<HangCase> {};

TEST_P(HungTorch, IsExplained) {
  expect_hang(Cluster({.nodes = 2, .timeout = "3s"}), fmt::format("train {}", GetParam().fault), GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Faults, HungTorch,
    testing::Values(
        HangCase{"loader", "rank 2 on n2 is in `read_next_batch`; the other 2 wait in `all_reduce`", kRankTwo},
        HangCase{"workers",
                 "is in `__next__` .*dataloader.py.*a child process of it is in `read_next_batch`; the other 2",
                 kRankTwo},
        HangCase{"mismatch", "rank 2 on n2 waits in `barrier`; the other 2 wait in `[^`]*backward`", kRankTwo},
        HangCase{"deadlock", "all 3 ranks wait in `recv`; no rank differs", kNobody}),
    name_of_case);

TEST_F(TorchTwo, ACrashShowsItsOwnTracebackAndNotThoseOfThePeers) {
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  EXPECT_THAT(cluster.start_run("-n 3", "train crash").wait(200s), exits(1));
  EXPECT_THAT(cluster.score("why"),
              prints(ContainsRegex(
                  "Traceback of rank 2, on n2:.*most recent call last.*in train.*ValueError: a bad sample")));
}

class HungMpi : public ClusterTest, public testing::WithParamInterface<std::tuple<std::string, HangCase>> {};

TEST_P(HungMpi, IsExplained) {
  const auto& [program, expected] = GetParam();
  if (!require(std::filesystem::exists(sandbox().scratch / "programs" / program),
               "MPICH and Open MPI at build time"))
    return;
  expect_hang(Cluster({.nodes = 2, .timeout = "3s", .upkeep = Upkeep::kTidy}),
              fmt::format("exec {} {}", program, expected.fault), expected);
}

INSTANTIATE_TEST_SUITE_P(
    Faults, HungMpi,
    testing::Combine(
        testing::Values("mpi_stuck", "open_mpi_stuck"),
        testing::Values(
            HangCase{"loader", "rank 2 on n2 is in `read_next_batch`; the other 2 wait in `MPI_Allreduce`",
                     kRankTwo},
            HangCase{"mismatch", "rank 2 on n2 waits in `MPI_Bcast`; the other 2 wait in `MPI_Allreduce`",
                     kRankTwo},
            HangCase{"deadlock", "all 3 ranks wait in `MPI_Recv`; no rank differs", kNobody})),
    [](const auto& one) { return std::get<0>(one.param) + "_" + std::get<1>(one.param).fault; });

class SlowMpi : public ClusterTest {};

TEST_F(SlowMpi, SamplesFindTheRankThatTheOthersSpinFor) {
  if (!require(std::filesystem::exists(sandbox().scratch / "programs/open_mpi_stuck"),
               "Open MPI at build time"))
    return;
  const Cluster cluster({.nodes = 2, .timeout = "3s"});
  const int id = cluster.submit("-n 3", "exec open_mpi_stuck slow");
  await_logs(cluster, id, "step 3");
  EXPECT_THAT(cluster.score("stack {} --samples 20", id),
              prints(HasSubstr("The others wait for rank 2 on n2.")));
}

}  // namespace
}  // namespace sc::test
