// Measures a long queue, a queue of large jobs, and a line of output of 1 GiB.
//
//   sudo scripts/bench limits [JOBS]
#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/memory.hpp"
#include "tests/cluster/harness/program.hpp"

namespace sc::test {
namespace {

constexpr int kDefaultJobs = 10'000;
constexpr Duration kPatience = 10min;

Duration time_of(const std::function<void()>& work) {
  const TimePoint began = boot_now();
  work();
  return boot_now() - began;
}

void print_median(std::string_view what, const std::function<void()>& work) {
  std::vector<Duration> times(5);
  std::ranges::generate(times, [&] { return time_of(work); });
  std::ranges::sort(times);
  fmt::print("  {}: {:.0f} ms\n", what, milliseconds(percentile(times, 50)));
}

void print_peak(std::string_view who, pid_t pid) {
  fmt::print("  peak memory of {}: {}\n", who, format_size(peak_memory(pid)));
}

// Submits a job that takes every slot and holds a lease, so that later jobs stay queued. Returns its id.
int block_queue(const Cluster& cluster) {
  const int job = cluster.submit("-n 6 --restart 1", "exec sleep 3600");
  cluster.await_job(job, "running");
  return job;
}

void print_harm(Cluster& cluster) {
  const auto lapses = std::ranges::count_if(lines(cluster.daemon("n1").err()), [](const std::string& line) {
    return contains(line, "lease ran out");
  });
  fmt::print("  nodes lost: {}; leases that ran out on n1: {}\n", cluster.events("node.lost").size(), lapses);
}

int measure_long_queue(int jobs) {
  Cluster cluster({.node = absent_spare()});
  cluster.start_broadcast();
  const int blocker = block_queue(cluster);
  fmt::print("{} with 4 KB of environment each, on 3 nodes with a timeout of 1 s:\n",
             count_of(static_cast<std::size_t>(jobs), "queued job"));
  const Duration filling = time_of([&] {
    const Outcome outcome = cluster.spawn("head", fmt::format("fill_queue {} 4000", jobs)).wait(kPatience);
    if (outcome.code != 0) throw std::runtime_error(outcome.out);
  });
  fmt::print("  to submit them all: {}\n", format_duration(filling));
  print_median("one more `score run --detach`", [&] { cluster.submit("", "true"); });
  for (const char* command : {"score status", "score status --json"})
    print_median(fmt::format("`{}`", command), [&] { must_run(cluster.host("head").command(words(command))); });
  cluster.score("cancel {}", blocker);
  const Duration running = time_of([&] {
    must_run(cluster.host("head").command(words(fmt::format("score wait {}", blocker + std::min(jobs, 100)))));
  });
  fmt::print("  to run the first 100: {}\n", format_duration(running));
  print_harm(cluster);
  for (const char* daemon : {"scwatch", "scbcast"}) print_peak(daemon, cluster.daemon(daemon).pid());
  cluster.daemon("scwatch").kill();
  const Duration restart = time_of([&] {
    const std::size_t old_log = cluster.daemon("scwatch").err().size();
    const Process& watcher = cluster.start_daemon("scwatch");
    await("scwatch to start", [&] {
      return contains(watcher.err().substr(std::min(old_log, watcher.err().size())), "the store holds");
    });
  });
  fmt::print("  to start scwatch again: {}\n", format_duration(restart));
  return 0;
}

int measure_large_jobs() {
  Cluster cluster({.node = absent_spare()});
  block_queue(cluster);
  const Outcome outcome = cluster.spawn("head", "fill_queue 1000 1000000").wait(kPatience);
  if (!contains(outcome.out, "the queue is full")) throw std::runtime_error("no refusal: " + outcome.out);
  fmt::print("Jobs with 1 MB of environment each:\n  {}\n", outcome.out);
  print_harm(cluster);
  print_peak("scwatch", cluster.daemon("scwatch").pid());
  return 0;
}

int measure_long_line() {
  constexpr std::uint64_t kLine = 1024 * kMiB;
  Cluster cluster({.nodes = 1});
  const Pipe pipe = must(make_pipe());
  Process counter({"sh", "-c", fmt::format("head -c {} | wc -c", kLine)}, {.in = pipe.read_end.get()});
  const Process job =
      cluster.start_run("", fmt::format("echo $PPID > keeper; head -c {} /dev/zero; sleep 3600", kLine),
                        {.out = pipe.write_end.get()});
  const Duration time = time_of([&] { counter.wait(kPatience); });
  fmt::print("One line of output:\n  {} bytes arrived in {}\n", trim(counter.out()), format_duration(time));
  print_peak("score", job.pid());
  print_peak("scored", cluster.daemon("n1").pid());
  print_peak("sckeeper", std::stoi(contents("keeper")));
  return 0;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto jobs = count_argument(argc, argv, "JOBS", kDefaultJobs);
  if (!jobs) return sc::kExitUsage;
  return run_on_hosts("limits_bench",
                      {[&] { return measure_long_queue(*jobs); }, measure_large_jobs, measure_long_line});
}
