#include "score/fabric/bench_plan.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace sc {
namespace {

using Verdict = Measurement::Verdict;

// Encoding, headers and PCIe leave a healthy link with 60% of its rate or more.
constexpr double kLeastOfRate = 0.5;
constexpr double kLeastOfSiblings = 0.7;

}  // namespace

double Measurement::expected_gbps() const { return std::min(path.a.usable_gbps, path.b.usable_gbps); }

double Measurement::gbps() const { return std::min(reads[0].gbps, reads[1].gbps); }

std::vector<std::vector<std::size_t>> plan_rounds(const std::vector<FabricPath>& paths) {
  std::vector<std::vector<std::size_t>> rounds;
  std::map<std::string, std::set<std::size_t>> rounds_of;
  for (std::size_t place = 0; place < paths.size(); ++place) {
    auto& of_a = rounds_of[paths[place].a.where.host];
    auto& of_b = rounds_of[paths[place].b.where.host];
    std::size_t round = 0;
    while (of_a.contains(round) || of_b.contains(round)) ++round;
    of_a.insert(round);
    of_b.insert(round);
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(place);
  }
  return rounds;
}

void flag_slow_paths(std::vector<Measurement>& measurements) {
  std::map<double, std::vector<double>> speeds_by_rate;
  for (const Measurement& one : measurements) {
    if (one.verdict != Verdict::kFailed) speeds_by_rate[one.expected_gbps()].push_back(one.gbps());
  }
  for (auto& [rate, speeds] : speeds_by_rate) std::ranges::sort(speeds);

  for (Measurement& one : measurements) {
    if (one.verdict == Verdict::kFailed) continue;
    const auto& speeds = speeds_by_rate.at(one.expected_gbps());
    // This is the upper median, so that the faster of two paths is the standard.
    const double usual = speeds[speeds.size() / 2];
    if (one.gbps() < kLeastOfRate * one.expected_gbps()) {
      one.reason = fmt::format("it carries {:.3g} Gb/s, less than half of the {:g} Gb/s expected", one.gbps(),
                               one.expected_gbps());
    } else if (one.gbps() < kLeastOfSiblings * usual) {
      one.reason =
          fmt::format("it carries {:.3g} Gb/s, where other paths of its rate carry {:.3g}", one.gbps(), usual);
    }
    if (!one.reason.empty()) one.verdict = Verdict::kSlow;
  }
}

}  // namespace sc
