// Counts the nodes that are wrongly declared lost, at a short timeout, on a host that is kept very busy.
//
//   sudo scripts/bench false_alarm [SECONDS]
#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr int kBusyLoops = 8;
constexpr int kDefaultSeconds = 600;

std::size_t count_lines(const Path& log, std::string_view part) {
  return static_cast<std::size_t>(
      std::ranges::count_if(lines(contents(log)), [&](const auto& line) { return contains(line, part); }));
}

int measure(std::chrono::seconds length) {
  Cluster cluster({.timeout = "200ms", .node = absent_spare()});
  const Fd nowhere = must(open_file("/dev/null", O_WRONLY));
  const Process flood =
      cluster.start_run("-N 3 --restart always --label", "exec yes 'a line of a job that floods its output'",
                        {.out = nowhere.get()});
  cluster.await_job(1, "running");
  const std::string bounded = fmt::format("timeout {} sh -c", length.count() + 5);
  std::vector<Process> load;
  load.reserve(kBusyLoops + 1);
  for (int loop = 0; loop < kBusyLoops; ++loop)
    load.emplace_back(words(bounded) + Words{"while :; do :; done"});
  load.emplace_back(
      words(bounded) +
      Words{"while dd if=/dev/zero of=state/filler bs=1M count=16 conv=fsync status=none; do :; done"});
  std::this_thread::sleep_for(length);

  const std::size_t lost = count_lines("logs/scwatch", "was lost");
  std::size_t freezes = 0;
  for (const auto& node : cluster.nodes()) freezes += count_lines("logs/" + node, "its lease ran out");
  fmt::print(
      "3 nodes at a timeout of 200 ms, for {}, beside {} busy loops, a syncing disk and a flood of output:\n",
      format_duration(length), kBusyLoops);
  fmt::print("{} lost, {} ran out, {}\n", count_of(lost, "node"), count_of(freezes, "lease"),
             count_of(static_cast<std::size_t>(cluster.job(1).restarts), "restart"));
  return lost == 0 ? 0 : kExitFailure;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto seconds = count_argument(argc, argv, "SECONDS", kDefaultSeconds);
  if (!seconds) return sc::kExitUsage;
  return run_on_hosts("false_alarm_bench", {[&] { return measure(std::chrono::seconds(*seconds)); }});
}
