// Compares how quickly the launchers start jobs and deliver their output.
#include <algorithm>
#include <cstdlib>

#include "libbase/time/clock.hpp"
#include "tests/bench/peers/contest.hpp"
#include "tests/bench/peers/launchers.hpp"
#include "tests/bench/peers/works.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::size_t kLinesPerRank = 320'000;
constexpr std::size_t kLineBytes = 100;
// This is longer than any launcher's label, and shorter than a line.
constexpr std::size_t kMaxLabelBytes = 20;
// Within this time each node starts its next spare keeper, and compresses the output of the last job.
constexpr Duration kRest = 800ms;

std::size_t count_whole_lines(std::string_view output, std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(split(output, '\n'), [&](std::string_view line) {
    return line.ends_with(text) && line.size() > text.size() && line.size() <= text.size() + kMaxLabelBytes;
  }));
}

}  // namespace

void compare_launch(int nodes) {
  const Cluster cluster(default_plan(nodes));
  start_lean_slurm(cluster);
  allocate_all(cluster);
  const auto launch = [&](const Words& launcher) {
    return [&, argv = launcher + Words{"true"}] { return time_command(cluster, argv).time; };
  };
  hold_contest(fmt::format("Launch `true` on {} nodes", nodes),
               {{"Scorewatch", launch(score_on(nodes)), 21, kRest},
                {"Scorewatch again at once", launch(score_on(nodes)), 21},
                {"Hydra", launch(hydra_on(nodes)), 21, kRest},
                {"srun", launch(srun_on(nodes)), 7, kRest},
                {"mpirun", launch(mpirun_on(nodes)), 5, kRest}});
}

void compare_mpi_start(int nodes) {
  ClusterPlan plan = default_plan(nodes);
  plan.start = false;
  Cluster cluster(plan);
  // These settings are those of the MPI tests, and are the same for every launcher.
  setenv("UCX_TLS", "sm,self", 1);
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 1);
  setenv("OMPI_MCA_pml", "ob1", 1);
  for (const auto& node : cluster.nodes())
    must_run(cluster.host(node).command(words("umount /proc/sys/kernel/random/boot_id")));
  cluster.start_all();

  const Words sums(static_cast<std::size_t>(nodes), std::to_string(nodes * (nodes - 1) / 2));
  const auto start = [&](const Words& launcher, const char* program) {
    return [&, argv = launcher + Words{program}] {
      const Timed timed = time_lines(cluster, argv, sums.size());
      if (lines(timed.out) != sums) throw std::runtime_error(shell_join(argv) + " printed " + timed.out);
      return timed.time;
    };
  };
  hold_contest(fmt::format("MPICH through one allreduce on {} nodes", nodes),
               {{"Scorewatch", start(score_on(nodes), "mpi_sum"), 21, kRest},
                {"Hydra", start(hydra_on(nodes), "mpi_sum"), 21, kRest}});
  hold_contest(fmt::format("Open MPI through one allreduce on {} nodes", nodes),
               {{"Scorewatch", start(score_on(nodes), "open_mpi_sum"), 11, kRest},
                {"mpirun", start(mpirun_on(nodes), "open_mpi_sum"), 11, kRest}});
}

void compare_array(int nodes) {
  constexpr int kTasks = 10'000;
  const Cluster cluster(default_plan(nodes));
  start_lean_slurm(cluster);
  const std::string indexes = fmt::format("0-{}", kTasks - 1);
  const Words score = words("score run --detach --array " + indexes + " true");
  const Words sbatch = words("sbatch --parsable --output /dev/null --wrap true --array " + indexes);
  // The nodes' links must have been quiet for a while before the first task.
  time_command(cluster, score_on(nodes) + Words{"true"});
  const auto run_all = [&](const Words& submit, const std::string& wait) {
    return [&, wait] {
      const TimePoint began = boot_now();
      const std::string id(trim(time_command(cluster, submit).out));
      const Words waiter{"sh", "-c", fmt::format(fmt::runtime(wait), id)};
      if (Process(cluster.host("head").command(waiter)).wait(1h).code != 0)
        throw std::runtime_error("a task has failed");
      return boot_now() - began;
    };
  };
  // Slurm is asked only every two seconds, so that the questions do not slow it.
  hold_contest(
      fmt::format("Run it on {} nodes with 2 slots each", nodes),
      {{"Scorewatch", run_all(score, "score wait {}"), 1},
       {"sbatch",
        run_all(
            sbatch,
            "while squeue -h -j {0} | grep -q .; do sleep 2; done; ! squeue -h -t failed -j {0} | grep -q ."),
        1}});

  // This comes second, because Slurm keeps a record of each cancelled task, which would slow its run.
  const auto accept = [&](const Words& submit, const std::string& cancel) {
    return [&, cancel] {
      const Timed timed = time_command(cluster, submit);
      time_command(cluster, {"sh", "-c", fmt::format(fmt::runtime(cancel), trim(timed.out))});
      return timed.time;
    };
  };
  hold_contest(fmt::format("Accept an array of {} tasks", kTasks),
               {{"Scorewatch", accept(score, "score cancel {0}; score wait {0}; true"), 11},
                {"sbatch", accept(sbatch, "scancel {}; while squeue -h | grep -q .; do sleep 0.1; done"), 5}});
}

void compare_output(int nodes) {
  const Cluster cluster(default_plan(nodes));
  start_lean_slurm(cluster);
  allocate_all(cluster);
  const std::string text = "<" + std::string(kLineBytes - 3, 'x') + ">";
  write_file("/dev/shm/lines", join(Words(kLinesPerRank, text), "\n") + "\n");
  const std::size_t total = kLinesPerRank * static_cast<std::size_t>(nodes);

  std::map<std::string, std::size_t> torn;
  const auto entrant = [&](const std::string& name, const Words& launcher, const char* label, int rounds) {
    const auto round = [&, name, argv = launcher + Words{label, "cat", "/dev/shm/lines"}] {
      const Timed timed = time_command(cluster, argv);
      torn[name] = std::max(torn[name], total - count_whole_lines(timed.out, text));
      return timed.time;
    };
    return Entrant{name, round, rounds, kRest};
  };
  hold_contest(
      fmt::format("{} MB of labelled lines from {} ranks", total * kLineBytes / 1'000'000, nodes),
      {entrant("Scorewatch", score_on(nodes), "--label", 11), entrant("Hydra", hydra_on(nodes), "-l", 5),
       entrant("srun", srun_on(nodes), "-l", 5), entrant("mpirun", mpirun_on(nodes), "--tag-output", 5)});
  for (const auto& [name, count] : torn)
    fmt::print("  {}: {} of {} lines torn or lost, at worst\n", name, count, total);
}

}  // namespace sc::test
