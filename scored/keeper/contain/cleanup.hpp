// What a node does once an attempt's processes are gone, and before it says so: it removes the attempt's
// containers, and runs the job's --cleanup. Each chore has a deadline, and none can change the job's result.
#pragma once

#include <deque>

#include "scored/attempt/containment.hpp"
#include "scored/keeper/launch/helper_process.hpp"

namespace sc {

class Cleanup {
 public:
  Cleanup(const pb::Launch& launch, const RankLauncher& launcher, const Containment& containment,
          Words environment, bool has_containers);

  void step(TimePoint now);
  TimePoint next_deadline() const { return deadline_; }
  void watch(PollSet& ready) { aide_.watch(ready); }
  // Returns what a failed --cleanup printed last. That is for the job's own output: everyone can read events.
  std::optional<std::string> on_child_exit(pid_t pid, int wait_status);

  bool done() const { return chores_.empty(); }
  // In words; empty if all went well.
  std::string failures() const { return join(failures_, "; "); }

 private:
  struct Chore {
    std::string name;
    Words argv;
    Duration limit;
    bool is_users = false;
  };

  // `how` it failed, or nothing.
  void end_chore(const std::string& how);

  const pb::Launch& launch_;
  const RankLauncher& launcher_;
  const Containment& containment_;
  Words environment_;
  std::deque<Chore> chores_;
  HelperProcess aide_;
  TimePoint deadline_ = kNever;  // of the first chore, once it has started
  Words failures_;
};

}  // namespace sc
