#include "libcomm/job/rank_names.hpp"

#include <set>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/number_ranges.hpp"
#include "libcomm/job/seats.hpp"

namespace sc {

std::string node_of_rank(const pb::Attempt& attempt, std::uint32_t rank) {
  for (const pb::PlanRow& row : attempt.plan()) {
    if (rank - row.first_rank() < row.ranks()) return row.node();
  }
  return {};
}

std::string name_ranks(const pb::JobView& job, const pb::Attempt& attempt,
                       const std::vector<std::uint32_t>& ranks) {
  const std::set<std::uint32_t> wanted(ranks.begin(), ranks.end());
  std::vector<std::uint32_t> numbers;
  std::string role;
  Words nodes;
  for (const pb::PlanRow& row : attempt.plan()) {
    for (auto rank = wanted.lower_bound(row.first_rank());
         rank != wanted.end() && *rank < row.first_rank() + row.ranks(); ++rank) {
      const RoleRank named = role_rank(job, row, *rank);
      role = named.role;
      numbers.push_back(named.rank);
      if (nodes.empty() || nodes.back() != row.node()) nodes.push_back(row.node());
    }
  }
  std::ranges::sort(numbers);
  return fmt::format("rank{} {}{} on {}", numbers.size() == 1 ? "" : "s", printable(fold_ranges(numbers), 200),
                     role.empty() ? "" : " of " + role, printable(fold_hostlist(nodes), 200));
}

}  // namespace sc
