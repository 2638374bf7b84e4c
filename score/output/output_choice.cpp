#include "score/output/output_choice.hpp"

#include "libbase/ids.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

// Names the ranks that were chosen, as in "rank 7 of server on n2".
std::string describe_choice(const OutputChoice& choice) {
  std::string text = choice.rank ? fmt::format("rank {}", *choice.rank) : "rank";
  if (!choice.role.empty()) text += " of " + choice.role;
  if (!choice.nodes.empty())
    text += " on " + printable(fold_hostlist({choice.nodes.begin(), choice.nodes.end()}), 200);
  return text;
}

std::uint32_t count_ranks(const pb::Attempt& attempt) {
  std::uint32_t ranks = 0;
  for (const pb::PlanRow& row : attempt.plan()) ranks += row.ranks();
  return ranks;
}

}  // namespace

std::optional<PlacedRank> OutputChoice::first_rank_in(const pb::JobView& job, const pb::Attempt& one) const {
  for (int index = 0; index < one.plan_size(); ++index) {
    const pb::PlanRow& row = one.plan(index);
    if (!takes(job, row)) continue;
    for (std::uint32_t number = row.first_rank(); number < row.first_rank() + row.ranks(); ++number) {
      if (takes(role_rank(job, row, number))) return PlacedRank{index, number};
    }
  }
  return {};
}

Result<> check_choice(const OutputChoice& choice, const pb::JobView& job, const std::vector<pb::JobView>& parts,
                      bool follow) {
  const JobId id{job.id()};
  const Words roles(job.roles().begin(), job.roles().end());
  if (!choice.role.empty() && std::ranges::count(roles, choice.role) == 0) {
    return fail(R"(job {} has no role "{}"; {})", id, printable(choice.role),
                roles.empty() ? "it has none" : "its roles are " + join(roles, ", "));
  }
  const pb::Attempt* last_chosen = nullptr;
  std::uint32_t attempts = 0;
  for (const pb::JobView& part : parts) {
    for (const pb::Attempt& attempt : part.attempts()) {
      attempts = std::max(attempts, attempt.number());
      if (!choice.takes(attempt)) continue;
      last_chosen = &attempt;
      if (std::ranges::any_of(attempt.plan(), [&](const pb::PlanRow& row) { return choice.takes(part, row); }))
        return {};
    }
  }
  const bool awaits_more = follow && !has_ended(job.state());
  if (awaits_more && job.has_array()) return {};
  if (last_chosen != nullptr && job.has_array())
    return fail("the tasks of job {} have no {}", id, describe_choice(choice));
  if (last_chosen != nullptr) {
    return fail("job {} has no {}; attempt {} has {} on {}", id, describe_choice(choice), last_chosen->number(),
                count_of(count_ranks(*last_chosen), "rank"), last_chosen->nodes());
  }
  if (!choice.attempt) return {};
  if (*choice.attempt <= attempts)
    return fail("attempt {} of job {} is no longer kept; only the first and the latest ones are",
                *choice.attempt, id);
  if (awaits_more) return {};
  return fail("job {} has no attempt {}; it has had {}", id, *choice.attempt, attempts);
}

}  // namespace sc
