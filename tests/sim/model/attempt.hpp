// One attempt on one node: the keeper's real cores, and pretend ranks that need some seconds of running to
// succeed.
#pragma once

#include "libbase/time/stopwatch.hpp"
#include "scored/core/keeper_core.hpp"
#include "scored/core/progress_core.hpp"
#include "tests/sim/referee.hpp"

namespace sc::sim {

class Attempt {
 public:
  // These reach the scored that is linked to the keeper.
  struct Link {
    std::function<void(const pb::KeeperStatus&)> on_status;
    std::function<void(const pb::Exchange&)> on_contribution;
    Callback on_closed;
  };

  Attempt(World& world, Referee& referee, const Clock& clock, pb::Launch launch);

  void fork_keeper(bool joins_barrier);
  // Null once the keeper is gone, and before it is forked.
  Process* keeper() { return keeper_.get(); }
  void link(Link link);
  void unlink();
  void tell(const pb::Control& control);
  void on_gathered();
  // What the keeper wrote before it exited.
  const std::optional<pb::AttemptReport>& exit_record() const { return exit_record_; }

  // What others can do to it. The ranks die with their keeper.
  void freeze_ranks();
  void crash_ranks();
  // Only where the job has a hang timeout, for nothing else would end it.
  void hang_ranks();
  void stall_keeper();
  void kill_keeper();
  void power_off();
  void make_unkillable() { is_unkillable_ = true; }
  bool is_stuck() const { return ranks_ == Ranks::kStuck; }

 private:
  TimePoint step();
  void carry_out(const KeeperAction& action);
  void set_ranks(Ranks state);
  void plan_work();
  void plan_output();
  void exit_ranks(int wait_status);
  void kill_ranks();
  pb::AttemptReport report() const;
  void publish();
  void contribute() const;

  World& world_;
  Referee& referee_;
  const Clock& clock_;
  pb::Launch launch_;
  KeeperCore core_;
  ProgressCore progress_;
  std::unique_ptr<Process> keeper_;
  std::optional<Link> link_;
  pb::Control control_;
  std::string published_;
  std::optional<pb::AttemptReport> exit_record_;

  Ranks ranks_ = Ranks::kUnstarted;
  Stopwatch work_;
  Duration exits_after_;
  int exit_status_ = 0;
  bool has_joined_ = false;
  bool is_unkillable_ = false;
  bool is_hung_ = false;
  std::shared_ptr<int> alive_ = std::make_shared<int>();
  std::shared_ptr<int> plan_;  // replaced to cancel the plan
};

}  // namespace sc::sim
