// Ties each attached job to the connection of its `score run`, and cancels a job whose owner has gone.
#pragma once

#include "scwatch/core/jobs/jobs.hpp"

namespace sc {

class JobOwners {
 public:
  // Gives the owners of the stored jobs time to connect again.
  JobOwners(Context& context, Jobs& jobs);

  // Makes this connection the job's owner, if the job is active and attached.
  void claim(JobId job, PeerId peer);
  void on_disconnected(PeerId peer, bool by_its_host);
  // Gives the owners back a time for which the watcher was not listening. The next pass adds it to their
  // deadlines, because a look at every job now would itself make the next message late.
  void forgive_stall(Duration stall) { owed_ += stall; }
  void cancel_abandoned_jobs();

 private:
  Context& context_;
  Jobs& jobs_;
  std::map<JobId, PeerId> owners_;
  std::map<JobId, TimePoint> deadlines_;  // When each job that has no owner is cancelled.
  Duration owed_{};
};

}  // namespace sc
