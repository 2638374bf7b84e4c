// The part of Jobs that keeps a job out of the queue until those that it comes after have succeeded.
#include <algorithm>

#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

void Jobs::await_earlier_jobs(Job& job) {
  std::vector<JobId> awaited;
  for (const std::uint64_t id : job.record().awaited()) awaited.push_back(JobId{id});
  if (awaited.empty()) return;
  for (const JobId earlier : awaited) {
    followers_.emplace(earlier, job.id());
    if (!active_.contains(earlier)) ended_with_followers_.insert(earlier);
  }
  job.set_wait_reason(fmt::format("it runs after {}, which must succeed first", name_jobs(awaited)));
}

bool Jobs::has_followers(JobId id) const {
  const auto first = followers_.lower_bound({id, JobId{}});
  return first != followers_.end() && first->first == id;
}

void Jobs::release_followers() {
  // The end of the commit that makes room asks for another pass.
  while (!ended_with_followers_.empty() && !context_.journal.is_crowded()) {
    const JobId earlier = *ended_with_followers_.begin();
    if (has_followers(earlier)) {
      release_follower(at(followers_.lower_bound({earlier, JobId{}})->second), earlier);
    } else {
      ended_with_followers_.erase(earlier);
    }
  }
}

void Jobs::release_follower(Job& job, JobId earlier) {
  followers_.erase({earlier, job.id()});
  // A record is not forgotten while its job has followers.
  const pb::JobState outcome = ended_.find(earlier)->view().state();
  if (outcome != pb::DONE) {
    return give_up(job, fmt::format("it was to run after job {}, which {}", earlier,
                                    outcome == pb::FAILED ? "failed" : "was cancelled"));
  }
  auto& awaited = *job.edit().mutable_awaited();
  awaited.erase(std::ranges::remove(awaited, raw(earlier)).begin(), awaited.end());
  if (!awaited.empty()) return await_earlier_jobs(job);
  job.set_wait_reason(kBehindOthers);
  queue_.add(job);
}

}  // namespace sc
