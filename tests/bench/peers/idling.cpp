// Measures the CPU and memory that the daemons use while no job runs.
#include <algorithm>
#include <thread>

#include "tests/bench/cpu_meter.hpp"
#include "tests/bench/peers/contest.hpp"
#include "tests/bench/peers/launchers.hpp"
#include "tests/bench/peers/works.hpp"
#include "tests/cluster/harness/memory.hpp"

namespace sc::test {
namespace {

constexpr Duration kWatchedFor = 20s;

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / kMiB; }

}  // namespace

void compare_idle_node(int nodes) {
  const Cluster cluster(default_plan(nodes));
  start_lean_slurm(cluster);
  // A job runs first, so that the figures include the threads and pages that a job leaves behind.
  time_command(cluster, score_on(nodes) + Words{"true"});
  time_command(cluster, {"srun", "true"});
  std::this_thread::sleep_for(2s);
  std::map<pid_t, CpuMeter> meters;
  for (const pid_t pid : cluster.host("n1").processes()) meters.try_emplace(pid, pid);
  std::this_thread::sleep_for(kWatchedFor);
  fmt::print("\nAn idle node, over {}\n", format_duration(kWatchedFor));
  for (const auto& [pid, meter] : meters) {
    fmt::print("  {}: {:.1f} MiB resident, of which {:.1f} MiB are its own; {:.3f}% of a core\n",
               inspect_process(pid).value_or(ProcessInfo{}).name, mebibytes(resident_memory(pid)),
               mebibytes(own_memory(pid)), meter.percent());
  }
}

void measure_watcher(int nodes, bool are_busy) {
  ClusterPlan plan = default_plan(1);
  // A heartbeat that is set applies to idle nodes too. This is the default one of nodes that run a job.
  if (are_busy) plan.watch = {R"(heartbeat = "375ms")"};
  plan.start = false;
  plan.node["n1"] = {"[[node]]", fmt::format(R"(name = "s[1-{}]")", nodes)};
  Cluster cluster(plan);
  const pid_t watcher = cluster.start_daemon("scwatch").pid();
  const Process idle_nodes = cluster.spawn(
      "n1", fmt::format("prlimit --nofile={} idle_nodes {}", nodes + 100, nodes), {.log = "idle_nodes"});
  const auto count = [&](std::string_view phrase) {
    return std::ranges::count_if(lines(contents("logs/scwatch")),
                                 [&](const auto& line) { return contains(line, phrase); });
  };
  await("the simulated nodes to join", [&] { return count(" is up") >= nodes; }, 2min);
  const CpuMeter meter(watcher);
  std::this_thread::sleep_for(kWatchedFor);
  const std::uint64_t memory = resident_memory(watcher);
  fmt::print(
      "\nscwatch with {} nodes that beat as {} ones do, over {}\n  {:.1f}% of a core, {:.1f} MiB resident in "
      "all, or {} KiB a node; {} "
      "lost\n",
      nodes, are_busy ? "busy" : "idle", format_duration(kWatchedFor), meter.percent(), mebibytes(memory),
      memory / kKiB / static_cast<std::uint64_t>(nodes), count("was lost"));
}

}  // namespace sc::test
