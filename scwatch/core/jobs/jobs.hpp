// All the jobs: the active ones, which are queued or placed, and the records of those that ended most recently.
//
// An array is a job that is never placed. It stays in the queue, and makes a task each time that one can start.
// A task is a job like any other, except that it has its array's spec. jobs_arrays.cpp has that part, and
// jobs_after.cpp has --after.
#pragma once

#include <ranges>

#include "libbase/result.hpp"
#include "scwatch/core/jobs/ended_jobs.hpp"
#include "scwatch/core/jobs/queue.hpp"

namespace sc {

class Jobs {
 public:
  Jobs(Context& context, const Nodes& nodes, Leases& leases, const pb::Batch& stored);

  // These return the active jobs and tasks, in the order that they were submitted.
  auto active() { return std::views::values(active_); }
  auto active() const { return std::views::values(active_); }
  // Returns those that are placed, in a separate list, so that a loop over it may end its job.
  std::vector<Job*> placed() const;
  // Returns whether every active job is placed. An array that is active counts as waiting.
  bool has_none_waiting() const { return active_.size() == placed_.size(); }
  // Returns an array's active tasks, also in a separate list.
  std::vector<Job*> tasks_of(const Job& array);
  Queue& queue() { return queue_; }
  const Queue& queue() const { return queue_; }
  EndedJobs& ended() { return ended_; }
  const EndedJobs& ended() const { return ended_; }

  // Returns null unless the job is active.
  Job* find(JobId id);
  // These return a job that must be active.
  Job& at(JobId id) { return active_.at(id); }
  const Job& at(JobId id) const { return active_.at(id); }
  // These also find a job that has ended and is still remembered. They return null if there is none.
  const pb::JobRecord* find_record(JobId id) const;
  const pb::JobRecord* find_submitted_by(std::uint64_t request) const;

  // Queues a new job, unless the queue is full. The jobs that it comes after must have records.
  Result<Job*> submit(pb::JobSpec spec, std::uint64_t request);
  // Opens an attempt of a queued job, or of an array's next task. `planned` has its plan, its wait for links
  // and whether it is leased. Returns the job that is then placed.
  Job& start(Job& job, pb::Attempt planned);
  // Closes the attempt and puts the job back in the queue. An attempt that is leased must be over everywhere.
  void queue_again(Job& job);

  // Each of these may destroy the job. The end of an array's last task also destroys the array.
  //
  // Stops a placed job for good. A queued job ends at once, and an array once its tasks have.
  void cancel(Job& job, const std::string& why, bool without_grace);
  // Cancels a task that has not begun.
  void skip_task(Job& array, std::uint32_t position);
  // Fails a queued job that can never start. An array's active tasks go on.
  void give_up(Job& job, const std::string& why);
  // Ends a job that is no array. Only its record remains.
  void end(Job& job, pb::JobState state, int exit_code, const std::string& reason);
  // Queues or fails the jobs that came after one that has ended. It leaves the rest of a long list for later.
  void release_followers();

  // Notes that the user has the kept folders of a job that has ended, or with `discard` wants nothing of it.
  void note_fetched(JobId id, bool discard);
  void save_to(pb::Batch& batch, const std::set<JobId>& marked);

 private:
  Job& add(pb::JobRecord&& record, const std::shared_ptr<pb::JobSpec>& spec);
  Result<> check_room(const pb::JobSpec& spec) const;
  void remove(Job& job, pb::JobState state, int exit_code, const std::string& reason);

  std::size_t count_tasks_that_keep() const;
  Job& add_task(pb::JobRecord&& record);
  Job& begin_task(Job& array);
  void count_ended_task(Job& array, const pb::JobView& task);
  static void close_array(Job& array, pb::Stop why);
  void end_array_if_over(Job& array);

  void await_earlier_jobs(Job& job);
  void release_follower(Job& job, JobId earlier);
  bool has_followers(JobId id) const;

  Context& context_;
  const Nodes& nodes_;
  Leases& leases_;
  std::map<JobId, Job, BySubmission> active_;
  EndedJobs ended_;

  // The rest index the active jobs, so that nothing that is done often has to look at them all.
  Queue queue_;
  std::map<JobId, Job*, BySubmission> placed_;
  std::map<std::uint64_t, JobId> by_request_;
  std::size_t job_count_ = 0;  // These two leave out the tasks.
  std::size_t spec_bytes_ = 0;
  std::set<std::pair<JobId, JobId>> followers_;  // Each is a job, and one that comes after it.
  std::set<JobId> ended_with_followers_;
};

}  // namespace sc
