// Measures what a long queue costs a heartbeat, and how evenly two jobs with --share take turns.
//
//   sudo scripts/bench queue [JOBS]
#include <algorithm>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr int kDefaultJobs = 10'000;
constexpr int kNodes = 4;
constexpr Duration kMeasuredFor = 30s;

std::size_t count_starts() {
  return static_cast<std::size_t>(std::ranges::count_if(
      lines(contents("logs/scwatch")), [](const std::string& line) { return contains(line, " started on "); }));
}

// The spare s1 sends a heartbeat every millisecond, so no pass can fall between two.
void print_round_trips(const Cluster& cluster, std::string_view during, std::string_view launcher = "") {
  const std::size_t starts = count_starts();
  const Outcome probe = cluster.spawn("n1", fmt::format("{} idle_nodes 1 {}", launcher, kMeasuredFor / 1s))
                            .wait(2 * kMeasuredFor);
  std::vector<Duration> trips;
  for (const std::string& line : lines(probe.out)) trips.emplace_back(std::stoll(line));
  std::ranges::sort(trips);
  fmt::print("  {}: median {:.2f} ms, 99th percentile {:.2f} ms, longest {:.2f} ms of {}, while {} started\n",
             during, milliseconds(percentile(trips, 50)), milliseconds(percentile(trips, 99)),
             milliseconds(trips.back()), trips.size(), count_of(count_starts() - starts, "job"));
}

int measure_heartbeats(int jobs) {
  ClusterPlan plan{.nodes = kNodes, .start = false};
  plan.node["n1"] = {"[[node]]", R"(name = "s1")", "spare = true"};
  Cluster cluster(plan);
  cluster.start_all();
  fmt::print("The round trip of a heartbeat, on {} nodes, over {}:\n", kNodes, format_duration(kMeasuredFor));
  const int sweep = cluster.submit("-n 3 --array 0-9999", "exec sleep 0.2");
  print_round_trips(cluster, "one array waiting");
  cluster.score("cancel {}", sweep);
  // Enough more are submitted that those which run meanwhile leave the number asked for.
  const Outcome filled = cluster.spawn("head", fmt::format("fill_queue {} 4000 0.2", jobs + 1500)).wait(10min);
  if (filled.code != 0) throw std::runtime_error(filled.out);
  print_round_trips(cluster, "a long queue");
  // Here the nodes compete with the watcher for the CPU. Without that, what is left is the watcher's own delay.
  must_run(words(fmt::format("chrt --fifo --pid 1 {}", cluster.daemon("scwatch").pid())));
  print_round_trips(cluster, "a long queue, with the watcher and the probe first for the CPU", "chrt --fifo 1");
  const auto queued = std::ranges::count(cluster.status().jobs, "queued", &JobStatus::state);
  fmt::print("  {} jobs of 5 sizes, 3 priorities and 997 time limits were still waiting at the end\n", queued);
  return 0;
}

// Returns, for each millisecond from `from` on, whether any rank of the job ran in it.
std::vector<bool> moments_of(const std::string& spans, TimePoint from) {
  std::vector<bool> ran(kMeasuredFor / 1ms);
  for (const std::string& line : lines(spans)) {
    const Words ends = words(line);
    const auto moment = [&](std::size_t end) { return (from_stamp(std::stoll(ends.at(end))) - from) / 1ms; };
    for (auto at = std::max<std::int64_t>(moment(0), 0); at <= moment(1) && at < std::ssize(ran); ++at)
      ran[static_cast<std::size_t>(at)] = true;
  }
  return ran;
}

int measure_sharing(bool plain_user) {
  must_run({"chmod", "o+x", sandbox().scratch});
  const Cluster cluster(
      {.nodes = kNodes, .slots = 1, .watch = {R"(time_slice = "500ms")"}, .plain_user = plain_user});
  const std::string options = fmt::format("-N {} --share", kNodes);
  Process first = cluster.start_run(options, "exec run_spans finish");
  Process second = cluster.start_run(options, "exec run_spans finish");
  await("both jobs to have had turns",
        [&] { return std::min(cluster.job(1).turns, cluster.job(2).turns) > 1; });
  const TimePoint from = boot_now();
  std::this_thread::sleep_for(kMeasuredFor);
  touch("finish");
  const std::vector<bool> one = moments_of(first.wait().out, from);
  const std::vector<bool> other = moments_of(second.wait().out, from);
  std::int64_t together = 0;
  for (std::size_t at = 0; at < one.size(); ++at) together += one[at] && other[at] ? 1 : 0;
  const auto percent = [&](std::int64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(one.size());
  };
  fmt::print("Two jobs that share {} nodes at a slice of 500 ms, frozen by {}, over {}:\n", kNodes,
             plain_user ? "signals" : "their cgroups", format_duration(kMeasuredFor));
  fmt::print("  {:.1f}% and {:.1f}% of the time; together for {:.2f}%\n",
             percent(std::ranges::count(one, true)), percent(std::ranges::count(other, true)),
             percent(together));
  return 0;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto jobs = count_argument(argc, argv, "JOBS", kDefaultJobs);
  if (!jobs) return sc::kExitUsage;
  return run_on_hosts("queue_bench",
                      {[&] { return measure_heartbeats(*jobs); }, [] { return measure_sharing(false); },
                       [] { return measure_sharing(true); }});
}
