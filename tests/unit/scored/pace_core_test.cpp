// Tests the search for stragglers, from the glances at each rank to the verdict.
#include "scored/core/pace_core.hpp"

#include <functional>

#include "libcomm/job/stragglers.hpp"
#include "tests/unit/seeded.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kGlancesInSpan = PaceCore::kParts * PaceCore::kGlancesPerPart;
constexpr std::uint32_t kPacedRanks = 8;

// The span is such that a glance comes each second.
std::optional<Stragglers> judge_span(
    const std::function<Glance(std::uint32_t rank, std::uint32_t second)>& glance_at) {
  PaceCore core(kPacedRanks, kGlancesInSpan * 1s);
  for (std::uint32_t second = 0; second < kGlancesInSpan; ++second) {
    std::vector<Glance> glances;
    glances.reserve(kPacedRanks);
    for (std::uint32_t rank = 0; rank < kPacedRanks; ++rank) glances.push_back(glance_at(rank, second));
    core.add(glances);
  }
  std::vector<RankPace> paces;
  const pb::Pace& pace = core.report();
  paces.reserve(static_cast<std::size_t>(pace.least_waiting_size()));
  for (int at = 0; at < pace.least_waiting_size(); ++at) {
    paces.push_back({static_cast<std::uint32_t>(at), pace.least_waiting(at), pace.most_waiting(at),
                     pace.least_delayed(at), pace.most_delayed(at)});
  }
  return find_stragglers(paces);
}

Glance waits_with_chance(Dice& dice, std::size_t percent) { return {dice.up_to(99) < percent}; }

TEST(Pace, ARankThatThePeersKeepWaitingForIsNamed) {
  for_each_seed(100, [](Dice& dice) {
    const auto found = judge_span(
        [&](std::uint32_t rank, std::uint32_t) { return waits_with_chance(dice, rank == 5 ? 1 : 65); });
    EXPECT_EQ(found.value_or(Stragglers()).ranks, std::vector<std::uint32_t>{5});
  });
}

TEST(Pace, AJobThatIsOnlyUnevenRaisesNoAlarm) {
  for_each_seed(300, [](Dice& dice) {
    const std::size_t usual = dice.up_to(100);
    // All wait equally; rank 0 has a quarter more work; rank 0 saves a checkpoint; rank 0 works alone.
    EXPECT_FALSE(judge_span([&](std::uint32_t, std::uint32_t) { return waits_with_chance(dice, usual); }));
    EXPECT_FALSE(judge_span(
        [&](std::uint32_t rank, std::uint32_t) { return waits_with_chance(dice, rank == 0 ? 2 : 22); }));
    EXPECT_FALSE(judge_span([&](std::uint32_t rank, std::uint32_t second) {
      if (second > 80) return waits_with_chance(dice, 10);
      return waits_with_chance(dice, rank == 0 ? 0 : 90);
    }));
    EXPECT_FALSE(judge_span([](std::uint32_t rank, std::uint32_t) { return Glance{rank != 0}; }));
  });
}

TEST(Pace, RanksThatSpinAreNamedOnlyIfTheirHostStarvesThemAndNotTheirPeers) {
  const Glance starved{.ran = 400ms, .delayed = 600ms};
  const auto found =
      judge_span([&](std::uint32_t rank, std::uint32_t) { return rank >= 6 ? starved : Glance{.ran = 1s}; });
  EXPECT_EQ(found.value_or(Stragglers()).ranks, (std::vector<std::uint32_t>{6, 7}));
  EXPECT_EQ(found.value_or(Stragglers()).sign, Stragglers::Sign::kLacksCpu);
  EXPECT_FALSE(judge_span([&](std::uint32_t, std::uint32_t) { return starved; }));
  EXPECT_FALSE(
      judge_span([&](std::uint32_t rank, std::uint32_t) { return rank == 0 ? starved : Glance{.ran = 10ms}; }));
}

}  // namespace
}  // namespace sc
