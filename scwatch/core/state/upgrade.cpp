#include "scwatch/core/state/upgrade.hpp"

namespace sc {

// Release 0.1.0 stored neither `leased` nor `first_rank`. It leased every job that could restart, and numbered
// the ranks in the order of the plan's rows.
pb::JobRecord upgraded(pb::JobRecord record, const pb::JobSpec* spec) {
  auto& attempts = *record.mutable_view()->mutable_attempts();
  for (pb::Attempt& attempt : attempts) {
    if (attempt.has_leased()) continue;
    if (spec != nullptr) {
      attempt.set_leased(spec->max_restarts() > 0);
    } else if (attempts.size() > 1) {
      // Of an ended job, only a second attempt shows that it could restart. Otherwise the field stays unset.
      attempt.set_leased(true);
    }
    for (std::uint32_t first_rank = 0; pb::PlanRow & row : *attempt.mutable_plan()) {
      row.set_first_rank(first_rank);
      first_rank += row.ranks();
    }
  }
  return record;
}

}  // namespace sc
