// Measures how long `score stack` takes, and for how long it stops a rank. Run it as scripts/bench stack
// [RANKS].
#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/inside/inside.hpp"

namespace sc::test {
namespace {

constexpr int kDefaultRanks = 64;
constexpr int kRanksPerNode = 8;
constexpr int kLooks = 20;

// This does in Python, with three more threads, what `stay_put ticking` does.
constexpr const char* kPythonTicker = R"(import os, threading, time
for _ in range(3):
    threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
def without_cpu(file=os.open("/proc/self/schedstat", os.O_RDONLY)):
    return int(os.pread(file, 100, 0).split()[1])
def own_time():
    while True:
        delayed, now = without_cpu(), time.monotonic_ns()
        if without_cpu() == delayed:
            return now - delayed
def ticking():
    print("there", flush=True)
    longest, last = 0, own_time()
    while not os.path.exists("go"):
        time.sleep(0.02)
        now = own_time()
        longest, last = max(longest, now - last), now
    print(longest // 1000)
ticking()
)";

int measure_stacks(int ranks, std::string_view kind, const std::string& command) {
  const int nodes = (ranks + kRanksPerNode - 1) / kRanksPerNode;
  const Cluster cluster({.nodes = nodes, .slots = kRanksPerNode, .timeout = "10s"});
  const int id = cluster.submit(fmt::format("-n {}", ranks), command);
  await("every rank", [&] { return std::ssize(lines(cluster.score("logs {}", id).out)) == ranks; }, 5min);

  std::vector<Duration> times;
  for (int look = 0; look < kLooks; ++look) {
    const TimePoint began = boot_now();
    const Outcome outcome = cluster.score("stack {}", id);
    times.push_back(boot_now() - began);
    const bool is_whole = outcome.code == 0 && contains(outcome.out, "ticking") &&
                          !contains(outcome.out, "no native frames") && !contains(outcome.out, "py-spy") &&
                          !contains(outcome.out, "in time");
    if (!is_whole) throw std::runtime_error("some stacks are missing:\n" + outcome.out + outcome.err);
  }
  touch("go");
  cluster.score("wait {}", id);
  std::int64_t longest_us = 0;
  for (const std::string& line : lines(cluster.score("logs {}", id).out))
    longest_us = std::max(longest_us, parse_number<std::int64_t>(line).value_or(0));
  std::ranges::sort(times);
  fmt::print(
      "{} {} ranks on {} nodes, {} looks: median {:.0f} ms, slowest {:.0f} ms; the longest gap in any rank was "
      "{:.1f} ms\n",
      ranks, kind, nodes, kLooks, milliseconds(percentile(times, 50)), milliseconds(times.back()),
      milliseconds(std::chrono::microseconds(longest_us)));
  return 0;
}

int measure_python(int ranks) {
  write_file("ticker.py", kPythonTicker);
  return measure_stacks(ranks, "Python", "exec " SCOREWATCH_SOURCE_DIR "/build/pytorch/bin/python ticker.py");
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto ranks = count_argument(argc, argv, "RANKS", kDefaultRanks);
  if (!ranks) return sc::kExitUsage;
  return run_on_hosts("stack_bench", {[&] { return measure_stacks(*ranks, "native", "exec stay_put ticking"); },
                                      [&] { return measure_python(*ranks); }});
}
