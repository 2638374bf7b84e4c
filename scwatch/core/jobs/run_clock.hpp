// Measures how long a job has run, without its pauses and waits, also across times when no watcher ran.
//
// During such an outage a leased attempt is frozen after a while, and any other runs on. The wall clock cannot
// say for how long, since it may have jumped. So a reading of each node's own clock is stored with the run
// time, and afterwards the node says, by the same clock, until when its ranks ran.
#pragma once

#include <map>

#include "libbase/time/stopwatch.hpp"
#include "scwatch/core/nodes/node.hpp"

namespace sc {

// Returns whether the job's ranks are meant to be running, and not frozen or stopping.
inline bool ranks_may_run(const pb::JobView& job) {
  return job.state() == pb::RUNNING && !job.is_out_of_turn();
}

class RunClock {
 public:
  // Goes on from the run time in the job's record.
  RunClock(const Context& context, const pb::JobRecord& record);

  Duration elapsed() const { return stopwatch_.elapsed(context_.now()); }
  Duration elapsed_in_attempt() const { return elapsed() - before_attempt_; }
  // Returns when the clock will read `run_time`, or kNever while it stands still.
  TimePoint reaches(Duration run_time) const { return stopwatch_.reaches(run_time); }

  void set_running(bool running);
  void begin_attempt();
  // Takes off a time for which the ranks turn out to have been frozen.
  void discount(Duration frozen) { set(std::max<Duration>(elapsed() - frozen, 0s)); }
  void add(Duration more) { set(elapsed() + more); }

  // Returns whether this row's node has yet to say how long its ranks ran on during an outage.
  bool awaits_report(int row) const { return counted_until_.contains(row); }
  // Counts that time from the node's heartbeat, but no more of it than `most`.
  void take_report(int row, const pb::Heartbeat& heartbeat, AttemptId attempt, Duration most);
  // Writes the run time into the job's record. `nodes` are those of its latest attempt.
  void save_to(pb::JobRecord& record, const std::vector<const Node*>& nodes) const;

 private:
  void set(Duration run_time);

  const Context& context_;
  Stopwatch stopwatch_;
  bool running_ = false;
  Duration before_attempt_;
  Duration loaded_;                         // The run time that the store held.
  std::map<int, TimePoint> counted_until_;  // What each row's node's clock read at that run time.
  bool outage_is_uncounted_ = false;        // It stays set until the first node has reported.
};

}  // namespace sc
