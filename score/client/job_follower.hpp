// Keeps up with one job until it ends, and tells the user what happens to it on the way.
#pragma once

#include "libbase/ids.hpp"
#include "score/client/job_notes.hpp"
#include "score/client/session.hpp"

namespace sc {

pb::Request job_request(JobId job);
pb::Request control_request(JobId job, pb::Request::ControlJob::Verb verb, int signal = 0);

class JobFollower {
 public:
  using ChangeHandler = std::function<void(const pb::JobView&)>;

  JobFollower(Session& session, ChangeHandler on_change);

  // For the job's submitter: the watcher cancels the job if this process dies.
  void own(JobId job);
  // For an onlooker, from the reply to job_request(). What happened before is not told again.
  void join(const pb::Reply& first);

  bool ended() const;
  const pb::JobView& job() const { return job_; }
  // Once ended(): tells the user of a failure, and returns the job's exit code.
  int conclude();

 private:
  void ask(JobId job, std::uint64_t after_event);
  void on_reply(const pb::Reply& reply);
  void adopt(const pb::Reply& reply);
  void note_waiting();

  Session& session_;
  ChangeHandler on_change_;
  pb::JobView job_;
  bool as_owner_ = false;
  WaitingNotes waiting_;
  Timer waiting_timer_;
  Lifetime lifetime_;
};

}  // namespace sc
