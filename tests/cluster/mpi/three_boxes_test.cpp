// Tests the README's three commands on three boxes with no separate head, no spare and no shared disk.
#include <cstdlib>

#include "libbase/os/process.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

constexpr Duration kTrainingDeadline = 100s;

// This program sends large messages, because only those reveal whether Open MPI uses docker0.
constexpr const char* kSolver = R"(import os, time
from mpi4py import MPI
world = MPI.COMM_WORLD
def exchange():
    parts = world.alltoall([bytes([world.rank]) * 2_000_000] * world.size)
    return world.allreduce(sum(part[-1] for part in parts))
exchange()
if world.rank == 0 and os.path.exists("hold"):
    print("holding")
    while os.path.exists("hold"):
        time.sleep(0.02)
total = exchange()
if world.rank == 0:
    print("total", total, "of", world.size)
)";

class ThreeBoxes : public ClusterTest {
 protected:
  static Process type(const Host& box, const std::string& line) {
    return Process(box.command({"env", "-u", "SCORE_CONFIG", "sh", "-c", "cd; " + line}));
  }
};

TEST_F(ThreeBoxes, TakePyTorchAndOpenMpiThroughAPowerOff) {
  const Words find{"env", "/usr/bin/python3", "-c",
                   "import importlib.util as u; assert u.find_spec('torch') and u.find_spec('mpi4py')"};
  if (!require(run(find).code == 0, "PyTorch and mpi4py (python3-torch, python3-mpi4py)")) return;
  // Debian builds PyTorch 2 without libuv, and no node can tell that the boxes share their CPUs.
  setenv("USE_LIBUV", "0", 1);
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 1);
  setenv("SCORE_REMOTE_SHELL", "on-host", 1);
  write_file("solver.py", kSolver);
  const std::string solver = std::filesystem::absolute("solver.py");

  const Words names{"a", "b", "c"};
  make_network(names);
  std::map<std::string, Host> boxes;
  for (int number = 0; const auto& name : names) {
    Host& box = boxes.try_emplace(name, name, number++).first->second;
    for (const Path& folder : {Path(environment_value("HOME")), Path("/var/lib"), Path("/dev/shm")})
      box.add_own_folder(folder);
  }
  const Host& first = boxes.at("a");
  ASSERT_THAT(type(first, "score init -H a:2,b:2,c:2").wait(), exits(0));
  ASSERT_THAT(type(first, "score up; touch hold").wait(), prints("3 of 3 nodes up: a,b,c\n"));
  Process training = type(first, "score run -N 3 --restart 5 -- torch_train.py model.pt");
  Process solving = type(first, "score run -N 3 --restart 5 -- /usr/bin/python3 " + solver);
  const auto both_hold = [&] {
    return contains(training.out(), "holding") && contains(solving.out(), "holding");
  };
  await("both jobs to get halfway", both_hold, kTrainingDeadline);

  boxes.at("b").power_off();
  await("the loss to be told", [&] { return contains(type(first, "score why b").wait().out, "b is lost"); });
  boxes.at("b").power_on();
  ASSERT_THAT(type(first, "rm hold; score up").wait(), prints("3 of 3 nodes up: a,b,c\n"));

  EXPECT_THAT(solving.wait(kTrainingDeadline),
              AllOf(prints("holding\ntotal 9 of 3\n"), exits(0, HasSubstr("restarted"))));
  EXPECT_THAT(training.wait(kTrainingDeadline),
              prints(ContainsRegex("^starting at step 0\nholding\nstarting at step 20\nresult [0-9a-f]+\n$")));
}

}  // namespace
}  // namespace sc::test
