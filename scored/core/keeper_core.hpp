// The core of the keeper. It decides when one attempt's ranks on one node start, freeze, thaw and die. It takes
// events and the time, and returns actions for its shell.
//
// An attempt starts in this order: on_prepared(), on_scanned(), the action kGreet, on_gathered() for round 0,
// the PMIx server if the nodes agreed on one, and then the ranks. A job with --send or --keep first gets its
// folders from sccopy, and one with containers its images.
//
// The ranks of one role on this node are a seat. Seats are numbered by their place in the launch, and ranks by
// their place among those of the node. A job without roles has one seat, and only world 0.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "scored/core/copier_steps.hpp"
#include "scored/core/lease.hpp"
#include "scored/core/seat_steps.hpp"
#include "scored/core/world_steps.hpp"

namespace sc {

struct KeeperAction {
  enum class Kind : std::uint8_t {
    kGreet,            // Joins round 0 of the all-gather, with greeting() as this node's part.
    kOpenPmixPort,     // `value` is the world. The shell reports the first call with on_pmix_call().
    kStartPmixServer,  // `value` is the world. The shell answers with on_pmix_ready() or on_pmix_failed().
    kStartRank,        // `value` is the local rank.
    kSteerCopier,      // `value` is a CopierSteps::Step.
    kFreeze,           // While awaits_rest() holds, the shell calls on_at_rest() if every process has stopped.
    kThaw,
    kSignalRanks,  // Sends the signal `value` to the ranks alone.
    kSignalAll,    // Sends the signal `value` to every process that kSignalSeat has not reached.
    kSignalSeat,   // Sends its stop signal to the processes of the seat `value`.
    kKillSeat,
    kKillAll,
    kGiveUp,  // SIGKILL has not worked. The shell answers with on_survivors().
  };
  Kind kind;
  int value = 0;

  bool operator==(const KeeperAction&) const = default;
};

struct MemoryReading {
  std::uint64_t available = 0;   // In bytes.
  bool has_rivals = false;       // Other jobs on the host have a memory guard too.
  bool larger_is_short = false;  // One of them is larger than this job, and is below its minimum as well.
};

class KeeperCore {
 public:
  // `launch` must outlive the core.
  explicit KeeperCore(const pb::Launch& launch);

  void on_control(const pb::Control& control, TimePoint now);
  void on_daemon_connected() { orphaned_until_ = kNever; }
  void on_daemon_gone(TimePoint now);

  // Makes the core start sccopy. The shell calls on_prepared() once that has restored the job's folders.
  void require_copier() { copier_.require(); }
  void on_copier_looked(bool is_settled) { copier_.on_looked(is_settled); }
  // `how` continues "it ", and is empty if sccopy has succeeded.
  void on_copier_exit(const std::string& how, TimePoint now);

  // Notes that the shell has started a process of its own, which only may_start_ranks() allows.
  void on_helper_started() { has_processes_ = true; }

  // Takes a free port for MASTER_PORT, on the first node of a world.
  void offer_master_port(std::uint32_t world, std::uint16_t port) { worlds_.at(world).offer_port(port); }
  // Notes that the shell could start ranks, and waits for its scan of each seat's program.
  void on_prepared(TimePoint now);
  bool awaits_scan() const { return start_stage_ == StartStage::kScanning; }
  // Takes the result of one scan. `obstacle` says why the program cannot run on this node.
  void on_scanned(MpiKind mpi, std::optional<pb::Failure> obstacle = {}, std::uint32_t world = 0);
  std::string greeting() const;

  // Returns the number of the round of the all-gather in which this node now waits.
  std::uint32_t join_round(TimePoint now, std::uint32_t world = 0) { return worlds_.at(world).join_round(now); }
  // Returns whether this completes the oldest round in which this node waits. The core uses the parts of the
  // very first round itself, and the caller passes those of a later one on to MPI.
  bool on_gathered(const pb::Exchange& everyone, TimePoint now);
  // Returns MASTER_PORT, which is empty until round 0 is complete.
  const std::string& master_port(std::uint32_t world = 0) const { return worlds_.at(world).master_port(); }

  bool awaits_pmix_call(std::uint32_t world = 0) const {
    return worlds_.at(world).pmix() == WorldSteps::Pmix::kListening && !ranks_are_over();
  }
  void on_pmix_call(std::uint32_t world = 0) { worlds_.at(world).set_pmix(WorldSteps::Pmix::kStartDue); }
  void on_pmix_ready(std::uint32_t world = 0);
  // `what` continues "the PMIx server on n1 ".
  void on_pmix_failed(std::string_view what, TimePoint now);

  // `after_oom_kill` says that the kernel has just killed some process for lack of memory.
  void on_rank_exit(std::uint32_t local_rank, int wait_status, TimePoint now, bool after_oom_kill = false);
  void on_ready(std::uint32_t seat) { seats_.at(seat).on_ready(); }
  // The shell reports this for each seat that awaits its last process.
  void on_seat_empty(std::uint32_t seat, TimePoint now);
  void on_memory(const MemoryReading& memory, TimePoint now);
  // Records the first failure. It ignores any after a stop, since ranks that are told to stop often exit badly.
  void on_failure(pb::Failure failure);
  // Makes this keeper start nothing and only clean up, in place of one that died of `failure`.
  void replace_dead_keeper(const pb::Failure& failure, TimePoint now);
  // Ends the attempt on this node although the watcher has not asked for it.
  void abandon(const std::string& why, Duration grace, TimePoint now);
  // Returns whether another job's turn waits to hear that the ranks are frozen.
  bool awaits_rest() const;
  void on_at_rest() { report_.set_freeze_done(control_.freeze_request()); }
  void on_no_process_left() { has_processes_ = false; }
  // Returns whether the watcher waits for the ranks' stacks to be saved before it stops them.
  bool awaits_saved_stacks() const {
    return control_.save_stacks() && !report_.has_saved_stacks() && !stopping();
  }
  void on_stacks_saved() { report_.set_has_saved_stacks(true); }
  void on_survivors(std::string description);
  // Returns whether the ranks are gone, and the shell has yet to remove containers and run the cleanup command.
  bool needs_cleanup() const { return ended() && !is_cleaned_up_; }
  // `failures` is empty if all went well.
  void on_cleaned_up(std::string failures);

  // Returns one action. The caller reads the clock anew for each, so that none rests on a lapsed lease.
  std::optional<KeeperAction> next_action(TimePoint now);
  // Is valid once next_action(now) has returned nothing.
  TimePoint next_deadline(TimePoint now) const;

  // Returns the part of the keeper's status that the core knows.
  pb::KeeperStatus status() const;
  const pb::AttemptReport& report() const { return report_; }
  bool ended() const { return report_.phase() == pb::AttemptReport::ENDED; }
  bool may_exit() const { return is_cleaned_up_; }
  bool ranks_are_over() const { return stopping() || are_seats_over(); }
  // Is valid once next_action() has returned nothing.
  bool ranks_run(std::uint32_t seat = 0) const { return seats_.at(seat).runs() && !frozen_; }
  bool is_frozen() const { return frozen_; }
  const SeatSteps& seat(std::uint32_t index) const { return seats_.at(index); }
  // Returns whether a rank whose start was slow, as in a container, may now begin to run.
  bool may_start_ranks(TimePoint now) const;
  // Returns a rank's number among all those of the attempt, and words such as "rank 0 of client on n1".
  std::uint32_t rank_of(std::uint32_t local_rank) const;
  std::string name_of(std::uint32_t local_rank) const;

 private:
  enum class StartStage : std::uint8_t { kPreparing, kScanning, kGreetingDue, kWaiting, kAgreed };

  bool stopping() const { return kill_at_ != kNever; }
  bool are_seats_over() const { return std::ranges::all_of(seats_, &SeatSteps::is_over); }
  bool has_started() const { return std::ranges::any_of(seats_, &SeatSteps::has_started); }
  bool short_of_memory() const { return short_since_ != kNever; }
  Duration stop_grace() const { return Duration(launch_->spec().stop_grace()); }
  Duration kill_timeout() const { return Duration(launch_->kill_timeout()); }
  KeeperLease::Verdict judge(TimePoint now) const;
  TimePoint kill_time() const;
  void finish_start_round(const pb::Exchange& everyone, TimePoint now);
  void begin_stop(Duration grace, TimePoint now);
  void begin_freeze(TimePoint now);
  void check_deadlines(TimePoint now);
  std::optional<KeeperAction> keep_killing(TimePoint now);
  std::optional<KeeperAction> keep_frozen(TimePoint now);
  std::optional<KeeperAction> keep_running(TimePoint now);
  std::optional<KeeperAction> keep_starting(TimePoint now);
  std::optional<KeeperAction> stop_seats(TimePoint now);
  void report_rounds(TimePoint now);
  std::optional<KeeperAction> steer_copier(TimePoint now);
  void await_leftovers(TimePoint now);

  const pb::Launch* launch_;
  std::vector<SeatSteps> seats_;
  std::map<std::uint32_t, WorldSteps> worlds_;
  KeeperLease lease_;
  pb::Control control_;
  pb::AttemptReport report_;

  StartStage start_stage_ = StartStage::kPreparing;
  TimePoint start_deadline_ = kNever;  // For the scan, and later for the PMIx server to become ready.
  std::size_t scans_done_ = 0;
  CopierSteps copier_;
  std::uint32_t last_signal_serial_ = 0;
  std::deque<int> signals_;
  bool has_processes_ = false;
  bool frozen_ = false;
  bool stop_signalled_ = false;
  bool has_grace_ = true;
  bool is_cleaned_up_ = false;

  TimePoint orphaned_until_ = kNever;     // The ranks are killed unless scored is back by then.
  TimePoint stop_leftovers_at_ = kNever;  // When to stop the processes that finished ranks have left.
  TimePoint frozen_at_;
  TimePoint kill_at_ = kNever;
  // A freeze or a kill can miss a process that was being forked, so it is repeated at growing intervals.
  TimePoint repeat_at_;
  unsigned repeats_ = 0;
  TimePoint short_since_ = kNever;  // Since when the host has had less memory than the job's minimum.
  TimePoint largest_since_;         // Since when this job has been the largest of those that are short.
};

}  // namespace sc
