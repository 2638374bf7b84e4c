// Submits a job and stays attached to it, passing on its input, output and signals until it ends.
#pragma once

#include "score/client/job_follower.hpp"
#include "score/output/job_output.hpp"

namespace sc {

class AttachedJob {
 public:
  // Starts to catch signals. Those that come before the job has an id take effect once it has one. A job on a
  // lasting cluster gets an owner proxy, since its watcher may restart while this process is suspended.
  AttachedJob(Session& session, bool label, bool has_terminals, bool on_lasting_cluster);

  // Submits the job, follows it, and returns the exit code for `score run`.
  int run(const pb::JobSpec& spec);
  // Returns whether the user asked to leave without waiting for the job.
  bool abandoned() const;
  // Returns the job, if it was seen to end.
  std::optional<JobId> ended_job() const { return follower_.ended() ? job_ : std::nullopt; }

 private:
  void on_signal(int signal);
  void send_stop();
  void on_change(const pb::JobView& job);
  void on_blocked(const std::string& why);
  void ensure_proxy();
  void pause_job();
  void suspend(const std::optional<pb::Reply>& pause);
  void control(pb::Request::ControlJob::Verb verb, int signal = 0);
  // Reacts to what has changed, and says whether there is nothing more to wait for.
  bool settled();
  int conclude();

  Session& session_;
  InputFeed input_;
  JobOutput output_;
  JobFollower follower_;
  std::optional<JobId> job_;
  int interrupts_ = 0;
  bool cancelled_ = false;
  bool blocked_ = false;  // A node's output cannot reach this host.
  bool wants_proxy_;
  Fd proxy_;
  Timer proxy_timer_;
  Timer suspension_;
  std::size_t unanswered_controls_ = 0;
  std::optional<int> exit_code_;
  Timer flush_deadline_;
  bool out_of_time_ = false;
  SignalWatch signals_;
  Lifetime lifetime_;
};

}  // namespace sc
