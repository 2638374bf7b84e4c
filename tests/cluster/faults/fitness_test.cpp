// Tests the memory guard, kills by the kernel's OOM killer, and health_command.
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "libbase/os/random.hpp"
#include "scored/attempt/host_memory.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/meminfo.hpp"

namespace sc::test {
namespace {

using Fitness = ClusterTest;

// Makes a memory cgroup for the test, below the one that the test runs in.
class MemoryLimit {
 public:
  MemoryLimit() {
    for (const auto& line : lines(contents("/proc/self/cgroup"))) {
      const auto fields = split(line, ':');
      const bool is_v1 = fields.at(1) == "memory";
      if (!folder_.empty() || (!is_v1 && !fields[1].empty())) continue;
      folder_ =
          fmt::format("/sys/fs/cgroup{}{}/score-test-{:x}", is_v1 ? "/memory" : "", fields.at(2), random_id());
      std::error_code failed;
      std::filesystem::create_directory(folder_, failed);
      is_usable_ = set(is_v1 ? "memory.limit_in_bytes" : "memory.max", "64M");
      set(is_v1 ? "memory.swappiness" : "memory.swap.max", "0");
    }
  }
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit() { rmdir(folder_.c_str()); }

  bool is_usable() const { return is_usable_; }
  Path members() const { return folder_ / "cgroup.procs"; }

 private:
  bool set(const char* name, std::string_view value) const {
    const auto file = open_file(folder_ / name, O_WRONLY);
    return file && write_all(file->get(), value);
  }

  Path folder_;
  bool is_usable_ = false;
};

TEST_F(Fitness, AJobThatEatsTheHostsMemoryIsKilledWithoutTheWatcher) {
  const std::uint64_t available = read_host_memory()->available;
  if (!require(available > 4096 * kMiB, "4 GiB of free memory")) return;
  Cluster cluster;
  const int id = cluster.submit(fmt::format("-N 1 --min-free-memory {}", available - 1024 * kMiB),
                                "touch up; gate go; { head -c 3G /dev/zero; gate never; } | tail");
  await("the job to start, or others to use the memory",
        [&] { return std::filesystem::exists("up") || cluster.job(id).exit_code; });
  cluster.daemon("scwatch").kill();
  touch("go");
  await_text("logs/n1", "n1 ran low on memory");
  cluster.await_only_daemons();
  cluster.start_daemon("scwatch");
  EXPECT_THAT(cluster.score("wait {}", id), exits(125, HasSubstr("n1 ran low on memory")));
}

// Makes memory short until the guard has killed the rank whose pid is in the file.
void starve_until_dead(const char* pid_file) {
  await_text(pid_file, "\n");
  const pid_t rank = std::stoi(contents(pid_file));
  // The keeper learns of a traced rank's death only after the tracer has. That lets the test give the memory
  // back first.
  check_call(static_cast<int>(ptrace(PTRACE_SEIZE, rank, nullptr, nullptr)), "trace a rank");
  set_available_memory(7);
  await("the rank to die", [&] { return !is_alive(rank); });
  set_available_memory(9);
  waitpid(rank, nullptr, __WALL);
}

TEST_F(Fitness, OnlyTheLargestJobIsKilledIfThatFreesEnough) {
  Cluster cluster({.nodes = 1, .watch = {R"(min_free_memory = "8G")"}});
  mount_meminfo(cluster, "n1");
  const int small = cluster.submit("-N 1", "touch small; gate go");
  const int large = cluster.submit("-N 1", "{ head -c 200M /dev/zero; echo $$ >large; gate never; } | tail");
  await_file("small");
  starve_until_dead("large");
  EXPECT_THAT(cluster.score("wait {}", large), exits(125, HasSubstr("n1 ran low on memory")));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", small), exits(0));
}

TEST_F(Fitness, AJobThatJoinedOthersIsKilledBeforeALargerOne) {
  Cluster cluster({.nodes = 1, .slots = 1, .watch = {R"(min_free_memory = "8G")", R"(time_slice = "2s")"}});
  mount_meminfo(cluster, "n1");
  const int host =
      cluster.submit("--share", "{ head -c 50M /dev/zero; touch large; gate go; } | tail >/dev/null");
  await_file("large");
  const int guest = cluster.submit("--share", "echo $$ >guest; exec sleep 600");
  starve_until_dead("guest");
  EXPECT_THAT(cluster.score("wait {}", guest), exits(125, HasSubstr("n1 ran low on memory")));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", host), exits(0));
}

TEST_F(Fitness, ARestartWaitsForMemoryToReturn) {
  Cluster cluster({.nodes = 2, .watch = {R"(min_free_memory = "8G")"}});
  mount_meminfo(cluster, "n2");
  const int id =
      cluster.submit("-N 2 --restart 1", "touch up$RANK; [ $SCORE_RESTART_COUNT = 1 ] || gate never");
  await_file("up1");
  set_available_memory(7);
  await("the wait for memory", [&] { return contains(cluster.job(id).reason, "free memory on n2"); });
  EXPECT_EQ(cluster.job(id).state, "queued");
  EXPECT_THAT(cluster.run("-w n2 --min-free-memory 0", "true"), exits(0));
  set_available_memory(9);
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_F(Fitness, NoRankStartsShortOfMemoryAndTheWaitHasADeadline) {
  Cluster cluster({.nodes = 1, .watch = {R"(memory_deadline = "500ms")"}});
  mount_meminfo(cluster, "n1");
  EXPECT_THAT(cluster.run("--restart 1 --min-free-memory 101G", "touch ran"),
              exits(125, AllOf(HasSubstr("n1 ran low on memory"), HasSubstr("no restart is left"))));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Fitness, ARankThatTheKernelKillsForMemoryIsReportedAsThat) {
  const MemoryLimit limit;
  if (!require(limit.is_usable(), "a memory cgroup")) return;
  const Cluster cluster;
  EXPECT_THAT(cluster.run("-N 1", "kill -9 $$"), exits(137, HasSubstr("was killed by SIGKILL")));
  EXPECT_THAT(cluster.run("-N 1", fmt::format("echo $$ >{} && exec tail /dev/zero", limit.members().native())),
              exits(137, HasSubstr("rank 0 on n1 was killed by the kernel: out of memory")));
}

TEST_F(Fitness, ANodeThatFailsItsHealthCheckTakesNoNewWorkUntilItPasses) {
  install_script("nhc", "[ ! -e ill-$1 ] || { echo 'GPU 0 has fallen off the bus'; exit 1; }");
  const Cluster cluster({.nodes = 2,
                         .watch = {R"(health_interval = "100ms")"},
                         .node = {{"n1", {R"(health_command = ["nhc", "{node}"])"}}}});
  const int running = cluster.submit("-w n1", "gate go");
  cluster.await_job(running, "running");
  touch("ill-n1");
  EXPECT_THAT(cluster.await_node("n1", "unstable").reason, HasSubstr("GPU 0 has fallen off the bus"));
  EXPECT_THAT(cluster.run("-N 1 --no-link-check", "echo $SCORE_NODE"), prints("n2\n"));
  const int waiting = cluster.submit("-N 2", "true");
  EXPECT_THAT(cluster.job(waiting).reason, HasSubstr("health_command"));
  std::filesystem::remove("ill-n1");
  EXPECT_THAT(cluster.score("wait {}", waiting), exits(0));
  EXPECT_EQ(cluster.job(running).state, "running");
  EXPECT_THAT(cluster.events("node.unhealthy"), SizeIs(1));
}

TEST_F(Fitness, AHealthCheckThatHangsFailsAtItsDeadline) {
  Cluster cluster({.nodes = 1,
                   .watch = {R"(command_timeout = "300ms")"},
                   .node = {{"n1", {R"(health_command = ["gate", "never"])"}}},
                   .start = false});
  cluster.start_daemon("scwatch");
  cluster.start_daemon("n1");
  EXPECT_THAT(cluster.await_node("n1", "unstable").reason, HasSubstr("watch.command_timeout"));
}

}  // namespace
}  // namespace sc::test
