#include "scored/core/pace_core.hpp"

#include <algorithm>

namespace sc {
namespace {

// However short the span is set, the keeper must not spin.
constexpr Duration kShortestPause = 5ms;

}  // namespace

bool is_waiting_for_others(std::string_view kernel_wait) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"futex", "poll", "wait_woken", "sk_wait", "unix_"},
      [&](std::string_view part) { return kernel_wait.find(part) != std::string_view::npos; });
}

Duration PaceCore::pause(std::uint64_t random) const {
  const Duration mean = std::max<Duration>(span_ / (kParts * kGlancesPerPart), kShortestPause);
  return mean / 2 + Duration(random % static_cast<std::uint64_t>(mean.count()));
}

void PaceCore::add(const std::vector<Glance>& glances) {
  ++glances_;
  for (std::size_t index = 0; Rank & rank : ranks_) {
    const Glance& glance = glances.at(index++);
    rank.waits += glance.is_waiting ? 1 : 0;
    rank.ran += glance.ran;
    rank.delayed += glance.delayed;
    if (glances_ % kGlancesPerPart == 0) end_part(rank);
  }
  if (glances_ < kParts * kGlancesPerPart) return;
  report_.Clear();
  for (const Rank& rank : ranks_) {
    report_.add_least_waiting(rank.least_waiting);
    report_.add_most_waiting(rank.most_waiting);
    report_.add_least_delayed(rank.least_delayed);
    report_.add_most_delayed(rank.most_delayed);
  }
  restart();
}

void PaceCore::end_part(Rank& rank) const {
  const std::uint32_t waiting = 100 * rank.waits / kGlancesPerPart;
  rank.least_waiting = std::min(rank.least_waiting, waiting);
  rank.most_waiting = std::max(rank.most_waiting, waiting);
  // A rank that hardly wants a CPU is neither starved of one, nor a witness that others need not be.
  const Duration wanted = rank.ran + rank.delayed;
  const bool is_busy = wanted > span_ / kParts / 4;
  const auto delayed = static_cast<std::uint32_t>(is_busy ? 100 * rank.delayed / wanted : 0);
  rank.least_delayed = std::min(rank.least_delayed, delayed);
  rank.most_delayed = is_busy ? std::max(rank.most_delayed, delayed) : 100;
  rank.waits = 0;
  rank.ran = rank.delayed = {};
}

void PaceCore::restart() {
  glances_ = 0;
  std::ranges::fill(ranks_, Rank());
}

}  // namespace sc
