// Keeps up with one job until it ends, and tells the user what happens to it on the way.
#pragma once

#include "score/client/job_notes.hpp"
#include "score/client/session.hpp"

namespace sc {

class JobFollower {
 public:
  using ChangeHandler = std::function<void(const pb::JobView&)>;

  // `on_change` may be null. Otherwise it also gets the tasks of an array, each time before the array itself.
  JobFollower(Session& session, ChangeHandler on_change);

  // Follows the job as its owner. The watcher cancels the job if this process dies.
  void own(JobId job);
  // Follows the job as an observer, from the reply to job_request(). Earlier events are not reported.
  void join(const pb::Reply& first);

  bool ended() const;
  const pb::JobView& job() const { return job_; }
  // Tells the user of a failure, and returns the job's exit code. The job must have ended.
  int conclude();

 private:
  void ask(JobId job, std::uint64_t after_event);
  void on_reply(const pb::Reply& reply);
  void adopt(const pb::Reply& reply);
  void take_tasks(const pb::Reply& reply);
  void note_waiting();

  Session& session_;
  ChangeHandler on_change_;
  pb::JobView job_;
  std::uint64_t seen_revision_ = 0;
  std::size_t failed_tasks_ = 0;
  bool as_owner_ = false;
  WaitingNotes waiting_;
  Timer waiting_timer_;
  Lifetime lifetime_;
};

}  // namespace sc
