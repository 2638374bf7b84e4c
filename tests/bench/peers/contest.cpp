#include "tests/bench/peers/contest.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <thread>

#include "libbase/os/process.hpp"
#include "libbase/text/table.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/figures.hpp"

namespace sc::test {
namespace {

constexpr Duration kRoundLimit = 2min;

// Waits until `fd` is readable. Unlike await(), this wakes at once and uses no CPU meanwhile.
void wait_until_readable(const Fd& fd, const Words& argv) {
  pollfd watched{fd.get(), POLLIN, 0};
  if (poll(&watched, 1, kRoundLimit / 1ms) != 1) throw std::runtime_error(shell_join(argv) + " hangs");
}

std::string output_of(Process& process, const Words& argv) {
  Outcome outcome = process.wait(kRoundLimit);
  if (outcome.code != 0) throw std::runtime_error(fmt::format("{} failed: {}", shell_join(argv), outcome.err));
  return std::move(outcome.out);
}

}  // namespace

void hold_contest(std::string_view work, const std::vector<Entrant>& entrants) {
  std::vector<std::vector<Duration>> samples(entrants.size());
  for (int round = 0; round < std::ranges::max(entrants, {}, &Entrant::rounds).rounds; ++round) {
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (round >= entrants[i].rounds) continue;
      std::this_thread::sleep_for(entrants[i].rest);
      samples[i].push_back(entrants[i].round());
    }
  }
  Rows rows{{"  ", "rounds", "median ms", "quartiles", "95th percentile", "our time / theirs"}};
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    std::ranges::sort(samples[i]);
    const auto at = [&](std::size_t percent) { return milliseconds(percentile(samples[i], percent)); };
    const double ratio = milliseconds(percentile(samples.front(), 50)) / at(50);
    rows.push_back({"  " + entrants[i].name, std::to_string(samples[i].size()), fmt::format("{:.1f}", at(50)),
                    fmt::format("{:.1f} to {:.1f}", at(25), at(75)), fmt::format("{:.1f}", at(95)),
                    i == 0 ? "" : fmt::format("{:.3f} (1/{:.1f})", ratio, 1 / ratio)});
  }
  fmt::print("\n{}\n{}", work, align(rows));
}

ClusterPlan default_plan(int nodes) {
  // The hosts are tidy because the other launchers cannot start on untidy ones.
  return {.nodes = nodes,
          .timeout = "3s",
          .stable_for = "5s",
          .links_deadline = "60s",
          .output_limit = "",
          .upkeep = Upkeep::kTidy};
}

Timed time_command(const Cluster& cluster, const Words& argv) {
  Timed timed;
  cluster.host("head").within([&] {
    const TimePoint began = boot_now();
    Process process(argv);
    wait_until_readable(open_pidfd(process.pid()), argv);
    timed.time = boot_now() - began;
    timed.out = output_of(process, argv);
  });
  return timed;
}

Timed time_lines(const Cluster& cluster, const Words& argv, std::size_t count) {
  Timed timed;
  cluster.host("head").within([&] {
    Pipe pipe = must(make_pipe());
    const TimePoint began = boot_now();
    Process process(argv, {.out = pipe.write_end.get()});
    pipe.write_end.reset();
    std::array<char, 4096> buffer{};
    while (std::cmp_less(std::ranges::count(timed.out, '\n'), count)) {
      wait_until_readable(pipe.read_end, argv);
      const ssize_t got = read(pipe.read_end.get(), buffer.data(), buffer.size());
      if (got <= 0) break;
      timed.out.append(buffer.data(), static_cast<std::size_t>(got));
    }
    timed.time = boot_now() - began;
    output_of(process, argv);
  });
  return timed;
}

}  // namespace sc::test
