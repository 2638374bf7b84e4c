// The last waits of a job that has found its slots: its backoff, late nodes, free memory and stable links.
#pragma once

#include "scwatch/core/links/link_gate.hpp"
#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

class StartGate {
 public:
  StartGate(Context& context, const Nodes& nodes, Ports& ports, Jobs& jobs, const Capacity& capacity)
      : context_(context), nodes_(nodes), ports_(ports), jobs_(jobs), capacity_(capacity) {}

  // Starts the job, or an array's next task, and returns what is then placed. An error says why it must wait.
  Result<Job*> start_if_ready(Job& job, const Layout& layout, bool joins_others);
  void forget_ended_jobs();

 private:
  struct StartWait {
    LinkGate gate;
    TimePoint links_since = kNever;
    TimePoint memory_until = kNever;
  };

  std::string await_memory(const Job& job, const pb::Attempt& planned, StartWait& wait);

  Context& context_;
  const Nodes& nodes_;
  Ports& ports_;
  Jobs& jobs_;
  const Capacity& capacity_;
  std::map<JobId, StartWait> waits_;
};

}  // namespace sc
