// Stays with a job that this process submitted: passes on its input, output and signals until it ends.
#pragma once

#include "score/client/job_follower.hpp"
#include "score/output/job_output.hpp"

namespace sc {

class AttachedJob {
 public:
  // Catches signals from now on. Those that come before the job has an id take effect once it has one.
  // A job on a lasting cluster gets a stand-in, since its watcher may restart while this process is suspended.
  AttachedJob(Session& session, bool label, bool on_lasting_cluster);

  // Returns the exit code for `score run`.
  int run(const pb::Request& submit);
  // Whether the user asked to leave without waiting for the job.
  bool abandoned() const;

 private:
  int follow(JobId job);
  void on_signal(int signal);
  void send_stop();
  void on_blocked(const std::string& why);
  void ensure_stand_in();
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
  bool blocked_ = false;  // a node's output cannot reach this host
  bool wants_stand_in_;
  Fd stand_in_;
  Timer stand_in_timer_;
  Timer suspension_;
  std::size_t unanswered_controls_ = 0;
  std::optional<int> exit_code_;
  Timer last_words_;
  bool out_of_time_ = false;
  SignalWatch signals_;
  Lifetime lifetime_;
};

}  // namespace sc
