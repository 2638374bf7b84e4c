// Works through the queue: starts the jobs that can start, makes room for those that may displace others, and
// tells the rest why they wait.
//
// Jobs that are restarting take their slots back first. The others follow in the order of queue_order.hpp. Each
// that must wait gets a reservation, and a later job starts only where it fits beside all reservations.
#pragma once

#include "scwatch/core/schedule/start_gate.hpp"

namespace sc {

class Scheduler {
 public:
  Scheduler(Context& context, const Nodes& nodes, Ports& ports, Jobs& jobs, const Capacity& capacity)
      : context_(context),
        ports_(ports),
        jobs_(jobs),
        capacity_(capacity),
        gate_(context, nodes, ports, jobs, capacity) {}

  void schedule();
  // Starts no more jobs, because the cluster has shut down. They stay queued for the next watcher.
  void close() { closed_ = true; }

 private:
  struct Pass;
  // Why a job waits.
  struct Wait {
    std::string reason;
    TimePoint expected_start = kNever;
    bool is_for_nodes = false;
  };
  enum class Try : std::uint8_t { kStarted, kClaimed, kNoRoom };

  void work_through(const std::vector<Job*>& placed, Pass& pass);
  bool may_go_on(const Pass& pass) const;
  void reclaim_slots(Job& job, Pass& pass);
  static bool is_known_unfit(Job& job, Pass& pass);
  void consider(Job& job, Pass& pass);
  std::string find_obstacle(const Job& job, Pass& pass) const;
  Try try_to_start(Job& job, Pass& pass);
  Try try_to_displace(Job& job, Pass& pass);
  void wait_for_slots(Job& job, std::uint32_t attempts, Pass& pass);
  void wait_for_nodes(Job& job, Pass& pass);
  void explain(Job& job, const Wait& wait, Pass& pass);

  Context& context_;
  Ports& ports_;
  Jobs& jobs_;
  const Capacity& capacity_;
  StartGate gate_;
  std::set<JobId> explained_;  // The jobs to which the last pass gave a reason of their own.
  bool closed_ = false;
};

}  // namespace sc
