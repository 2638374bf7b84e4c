// All the jobs: the active ones, which are queued or placed, and the records of those that ended most recently.
#pragma once

#include <deque>
#include <ranges>

#include "libbase/result.hpp"
#include "scwatch/core/jobs/job.hpp"

namespace sc {

class Jobs {
 public:
  static constexpr std::size_t kKeptEnded = 1000;

  Jobs(Context& context, const Nodes& nodes, Leases& leases, const pb::Batch& stored);

  // These return the active jobs, in the order that they were submitted.
  auto active() { return std::views::values(active_); }
  auto active() const { return std::views::values(active_); }
  const std::deque<pb::JobRecord>& ended() const { return ended_; }
  // Returns those that are placed, in a separate list, so that a loop over it may end its job.
  std::vector<Job*> placed();
  // Returns null unless the job is active.
  Job* find(JobId id);
  // Returns a job that must be active.
  Job& at(JobId id) { return active_.at(id); }
  // These also find a job that has ended and is still remembered. They return null if there is none.
  const pb::JobRecord* find_record(JobId id) const;
  const pb::JobRecord* find_submitted_by(std::uint64_t request) const;

  // Queues a new job, unless the queue is full.
  Result<Job*> submit(pb::JobSpec spec, std::uint64_t request);
  // Stops a placed job for good. A queued job ends at once, which destroys it.
  void cancel(Job& job, std::string why, bool without_grace);
  // Ends the job and destroys it. Only its record remains.
  void end(Job& job, pb::JobState state, int exit_code, const std::string& reason);
  // Notes that the user has the kept folders of a job that has ended, or with `discard` wants nothing of it.
  void note_fetched(JobId id, bool discard);

  // Returns the jobs for a status: the latest ended ones, those yet to be fetched, and all active ones.
  std::vector<ShownJob> show();
  void save_to(pb::Batch& batch, const std::set<JobId>& marked);

 private:
  Job& add(pb::JobRecord&& record, pb::JobSpec&& spec);

  Context& context_;
  const Nodes& nodes_;
  Leases& leases_;
  std::map<JobId, Job> active_;
  std::deque<pb::JobRecord> ended_;  // In the order that they ended.
  // These two index the active jobs, so that a submit costs the same however long the queue is.
  std::map<std::uint64_t, JobId> by_request_;
  std::size_t spec_bytes_ = 0;
  std::map<JobId, std::shared_ptr<const pb::JobView>> ended_summaries_;  // Those in the last status.
};

}  // namespace sc
