// Tests the removal of the shared memory that MPICH leaves behind when its ranks die.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

using MpichFiles = ClusterTest;

// This rank joins the first barrier of MPI_Init, in which rank 0 publishes its file, and then never opens that
// file.
constexpr const char* kStuckRank = R"(import os, time
os.write(63, b"cmd=init pmi_version=1 pmi_subversion=1\n")
os.read(63, 1000)
os.write(63, b"cmd=barrier_in\n")
os.read(63, 1000)
print("stuck", flush=True)
time.sleep(600)
)";

TEST_F(MpichFiles, GoWithAnAttemptThatDiesInMpiInitWhileOthersStay) {
  if (!require(std::filesystem::exists(sandbox().scratch / "programs/mpi_ring"),
               "MPICH (libmpich-dev) at build time"))
    return;
  const Cluster cluster({.nodes = 1, .timeout = "3s"});
  write_file("stuck.py", kStuckRank);
  const Host& node = cluster.host("n1");
  const auto files = [&] { return lines(must_run(node.command(words("ls /dev/shm")))); };
  Process job =
      cluster.start_run("-n 2", "[ $RANK = 0 ] || exec /usr/bin/python3 stuck.py; echo $$ >pid; exec mpi_ring");
  job.await_out("stuck\n");
  EXPECT_THAT(files(), Contains(HasSubstr("mpich_")));
  must_run(node.command(words("touch /dev/shm/mpich_shar_tmpOTHERS")));
  kill(std::stoi(contents("pid")), SIGKILL);
  EXPECT_THAT(job.wait(), exits(137));
  await("the attempt's file to go", [&] { return files().size() < 2; });
  EXPECT_THAT(files(), ElementsAre("mpich_shar_tmpOTHERS"));
  must_run(node.command(words("rm /dev/shm/mpich_shar_tmpOTHERS")));
}

}  // namespace
}  // namespace sc::test
