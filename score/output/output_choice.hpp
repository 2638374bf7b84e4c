// Says which part of a job's output the user wants.
#pragma once

#include <optional>
#include <set>

#include "libbase/result.hpp"
#include "libcomm/job/seats.hpp"

namespace sc {

struct PlacedRank {
  int row = 0;
  std::uint32_t rank = 0;  // Among all the ranks of the attempt.
};

// What is left unset restricts nothing.
struct OutputChoice {
  std::string role;
  std::optional<std::uint32_t> rank;  // With roles, it counts within each role, as labels do.
  std::set<std::string> nodes;
  std::optional<std::uint32_t> attempt;

  bool takes(const RoleRank& writer) const {
    return (role.empty() || role == writer.role) && (!rank || *rank == writer.rank);
  }
  bool takes(const pb::Attempt& one) const { return !attempt || *attempt == one.number(); }
  // Returns whether any chosen rank runs in this row of an attempt's plan.
  bool takes(const pb::JobView& job, const pb::PlanRow& row) const {
    if (!nodes.empty() && !nodes.contains(row.node())) return false;
    for (std::uint32_t offset = 0; offset < row.ranks(); ++offset) {
      if (takes(role_rank(job, row, row.first_rank() + offset))) return true;
    }
    return false;
  }
  std::optional<PlacedRank> first_rank_in(const pb::JobView& job, const pb::Attempt& one) const;
};

// Says why the choice can match nothing, if that is so. `parts` has the job itself, or an array's tasks.
Result<> check_choice(const OutputChoice& choice, const pb::JobView& job, const std::vector<pb::JobView>& parts,
                      bool follow);

}  // namespace sc
