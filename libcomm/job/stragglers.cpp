#include "libcomm/job/stragglers.hpp"

#include <algorithm>

namespace sc {
namespace {

// A rank is named only if it is on one side of this gap all the time, and at least half of all ranks on the
// other.
constexpr std::uint32_t kSeldomPercent = 15;
constexpr std::uint32_t kOftenPercent = 40;

std::optional<Stragglers> find_waited_for(const std::vector<RankPace>& ranks) {
  Stragglers found{.sign = Stragglers::Sign::kIsWaitedFor, .peers_percent = 100};
  std::size_t witnesses = 0;
  for (const RankPace& one : ranks) {
    if (one.most_waiting <= kSeldomPercent) {
      found.ranks.push_back(one.rank);
      found.own_percent = std::max(found.own_percent, one.most_waiting);
    }
    // A rank that does nothing but wait is idle, as while rank 0 prepares the data alone.
    if (one.least_waiting >= kOftenPercent && one.most_waiting < 100) {
      ++witnesses;
      found.peers_percent = std::min(found.peers_percent, one.least_waiting);
    }
  }
  if (found.ranks.empty() || 2 * witnesses < ranks.size()) return {};
  return found;
}

std::optional<Stragglers> find_starved(const std::vector<RankPace>& ranks) {
  Stragglers found{.sign = Stragglers::Sign::kLacksCpu, .own_percent = 100};
  std::size_t witnesses = 0;
  for (const RankPace& one : ranks) {
    if (one.least_delayed >= kOftenPercent) {
      found.ranks.push_back(one.rank);
      found.own_percent = std::min(found.own_percent, one.least_delayed);
    }
    if (one.most_delayed <= kSeldomPercent) {
      ++witnesses;
      found.peers_percent = std::max(found.peers_percent, one.most_delayed);
    }
  }
  if (found.ranks.empty() || 2 * witnesses < ranks.size()) return {};
  return found;
}

}  // namespace

std::optional<Stragglers> find_stragglers(const std::vector<RankPace>& ranks) {
  // A lack of CPU comes first, because it also names the cause.
  auto starved = find_starved(ranks);
  return starved ? starved : find_waited_for(ranks);
}

}  // namespace sc
