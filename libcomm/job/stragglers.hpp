// Decides whether some ranks are steadily slower than their peers. The amount of work proves nothing, since a
// healthy job may be uneven. What counts is that the peers wait for these ranks, or that their host withholds
// the CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace sc {

// Percentages, as pb::Pace describes them.
struct RankPace {
  std::uint32_t rank = 0;
  std::uint32_t least_waiting = 0;
  std::uint32_t most_waiting = 0;
  std::uint32_t least_delayed = 0;
  std::uint32_t most_delayed = 100;
};

struct Stragglers {
  enum class Sign : std::uint8_t { kIsWaitedFor, kLacksCpu };

  Sign sign = Sign::kIsWaitedFor;
  std::vector<std::uint32_t> ranks;
  // The share of waiting or of delay, on each side of the gap between the two.
  std::uint32_t own_percent = 0;
  std::uint32_t peers_percent = 0;
};

// Takes the ranks of one role, which all run the same program.
std::optional<Stragglers> find_stragglers(const std::vector<RankPace>& ranks);

}  // namespace sc
