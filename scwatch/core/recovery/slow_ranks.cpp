#include "scwatch/core/recovery/slow_ranks.hpp"

#include "libcomm/job/rank_names.hpp"
#include "libcomm/job/seats.hpp"
#include "libcomm/job/stragglers.hpp"

namespace sc {
namespace {

// A rank of which its node has said nothing is neither slow nor a witness.
std::map<std::string, std::vector<RankPace>> paces_by_role(const Job& job) {
  std::map<std::string, std::vector<RankPace>> paces;
  for (int index = 0; const pb::PlanRow& row : job.attempt().plan()) {
    const pb::Pace& pace = job.watch().row(index++).pace;
    const int reported = std::min({pace.least_waiting_size(), pace.most_waiting_size(),
                                   pace.least_delayed_size(), pace.most_delayed_size()});
    for (int local = 0; std::cmp_less(local, row.ranks()); ++local) {
      RankPace one{.rank = row.first_rank() + static_cast<std::uint32_t>(local), .most_waiting = 100};
      if (local < reported && !row.gone()) {
        one = {one.rank, pace.least_waiting(local), pace.most_waiting(local), pace.least_delayed(local),
               pace.most_delayed(local)};
      }
      paces[role_rank(job.record().view(), row, one.rank).role].push_back(one);
    }
  }
  return paces;
}

std::string describe_sign(const Stragglers& found) {
  if (found.sign == Stragglers::Sign::kLacksCpu) {
    return fmt::format(
        "went without a CPU for at least {}% of the time, and its peers for at most {}%; look for other "
        "work there",
        found.own_percent, found.peers_percent);
  }
  return fmt::format("waited for others at most {}% of the time, and its peers at least {}%", found.own_percent,
                     found.peers_percent);
}

}  // namespace

void report_slow_ranks(Context& context, Job& job) {
  const Duration span = context.config.watch.straggler_after;
  // The nodes end their spans at about the same time, so one look serves for all.
  if (!job.watch().take_turn_to_compare_paces(span / 8)) return;
  for (const auto& [role, paces] : paces_by_role(job)) {
    const auto found = find_stragglers(paces);
    if (!found || !job.note_stragglers(found->ranks)) continue;
    const std::string node = node_of_rank(job.attempt(), found->ranks.front());
    const bool is_one_node = node == node_of_rank(job.attempt(), found->ranks.back());
    const std::string message =
        fmt::format("job {} is held back by {}: for {}, {} {}", job.id(),
                    name_ranks(job.record().view(), job.attempt(), found->ranks), format_duration(span),
                    found->ranks.size() == 1 ? "it" : "each", describe_sign(*found));
    context.events.add("job.straggler", Level::kWarning, is_one_node ? node : "", message)
        .set_job(raw(job.id()));
  }
}

}  // namespace sc
