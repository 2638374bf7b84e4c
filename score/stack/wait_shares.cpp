#include "score/stack/wait_shares.hpp"

#include "libbase/ids.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/job/rank_names.hpp"
#include "libcomm/job/seats.hpp"
#include "libcomm/job/stragglers.hpp"
#include "score/stack/thread_place.hpp"

namespace sc {

void WaitShares::add(const JobStacks& sample) {
  ++samples_;
  for (const pb::RankStacks& rank : sample.ranks) {
    if (rank.processes().empty() || rank.processes(0).threads().empty()) continue;
    const ThreadPlace place = place_of(rank.processes(0).threads(0));
    if (place.key.empty()) continue;
    Count& count = by_role_[role_rank(sample.job, sample.attempt, rank.rank()).role][rank.rank()];
    ++count.seen;
    count.waiting += place.wait.empty() ? 0U : 1U;
  }
}

std::string WaitShares::text(const JobStacks& last) const {
  std::string verdicts;
  std::string shares;
  for (const auto& [role, counts] : by_role_) {
    std::vector<RankPace> paces;
    std::map<std::uint32_t, std::vector<std::uint32_t>> by_percent;
    for (const auto& [rank, count] : counts) {
      // A peer that spends a moment on each step is easily never seen outside its wait.
      paces.push_back({rank, count.percent(), std::min(count.percent(), 99U)});
      by_percent[count.percent()].push_back(rank);
    }
    if (const auto slow = find_stragglers(paces))
      verdicts += fmt::format("The others wait for {}.\n", name_ranks(last.job, last.attempt, slow->ranks));
    for (const auto& [percent, ranks] : by_percent)
      shares += fmt::format("{:>5}%  {}\n", percent, name_ranks(last.job, last.attempt, ranks));
  }
  return fmt::format("job {}, attempt {}, in {}:\n{}\nWaiting for other ranks, or for the GPU:\n{}",
                     JobId{last.job.id()}, last.attempt.number(), count_of(samples_, "sample"),
                     verdicts.empty() ? "No rank holds the others up.\n" : verdicts, shares);
}

}  // namespace sc
