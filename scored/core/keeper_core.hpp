// Decides when one attempt's ranks on one node start, freeze, thaw and die. Knows no process or clock.
#pragma once

#include <deque>
#include <optional>

#include "libbase/time/time.hpp"
#include "scored/attempt/keeper.pb.h"

namespace sc {

struct KeeperAction {
  enum class Kind : std::uint8_t {
    kStartRank,  // `value` is the local rank
    kFreeze,
    kThaw,
    kSignalRanks,  // `value` is the signal
    kSignalAll,    // the ranks and all that they started
    kKillAll,
    kGiveUp,  // the caller answers with on_survivors()
  };
  Kind kind;
  int value = 0;

  bool operator==(const KeeperAction&) const = default;
};

struct MemoryReading {
  std::uint64_t available = 0;
  bool has_rivals = false;       // other jobs on the host are guarded too
  bool larger_is_short = false;  // one of them is larger than this one, and is below its minimum as well
};

class KeeperCore {
 public:
  explicit KeeperCore(const pb::Launch& launch);

  void on_control(const pb::Control& control, TimePoint now);
  void on_daemon_connected() { orphaned_until_ = kNever; }
  void on_daemon_gone(TimePoint now);
  // Returns the number of the all-gather's round that this node now waits in.
  std::uint32_t join_round(TimePoint now);
  // False unless it is the one that is waited for.
  bool finish_round(std::uint32_t round);
  // Every node of the attempt has a keeper.
  void on_peers_ready() { peers_ready_ = true; }
  // `after_oom_kill`: the kernel has just killed some process for memory.
  void on_rank_exit(std::uint32_t local_rank, int wait_status, TimePoint now, bool after_oom_kill = false);
  void on_memory(const MemoryReading& memory, TimePoint now);
  // Only the first counts, and none after a stop: ranks that are told to stop often exit badly.
  void on_failure(pb::Failure failure);
  // Ends the attempt here without the watcher having asked.
  void abandon(const std::string& why, Duration grace, TimePoint now);
  // Ahead of the ranks.
  void on_aide_started() { populated_ = true; }
  void on_no_process_left() { populated_ = false; }
  void on_survivors(std::string description);

  // One action at a time. The caller reads the clock anew for each, so that none rests on a lapsed lease.
  std::optional<KeeperAction> next_action(TimePoint now);
  // Valid once next_action(now) has returned nothing.
  TimePoint next_deadline(TimePoint now) const;

  const pb::AttemptReport& report() const { return report_; }
  bool ended() const { return report_.phase() == pb::AttemptReport::ENDED; }
  bool frozen() const { return frozen_; }
  bool ranks_are_over() const { return stopping() || exited_ == rank_count_; }
  // Valid once next_action() has returned nothing.
  bool ranks_run() const { return started_ == rank_count_ && !frozen_ && !ranks_are_over(); }
  // For a rank whose start takes a while, as in a container.
  bool may_start_ranks(TimePoint now) const {
    return now < lease_until_ && !paused_ && !frozen_ && !stopping() && !short_of_memory();
  }
  std::uint32_t rank_of(std::uint32_t local_rank) const { return first_rank_ + local_rank; }

 private:
  bool stopping() const { return kill_at_ != kNever; }
  bool short_of_memory() const { return short_since_ != kNever; }
  void begin_stop(Duration grace, TimePoint now);
  std::optional<KeeperAction> keep_killing(TimePoint now);
  std::optional<KeeperAction> keep_frozen(TimePoint now);
  std::optional<KeeperAction> keep_running();

  std::string node_;
  std::uint32_t first_rank_;
  std::uint32_t rank_count_;
  int stop_signal_;
  Duration stop_grace_;
  Duration orphan_limit_;
  Duration kill_timeout_;
  std::uint64_t min_free_memory_;

  pb::AttemptReport report_;
  TimePoint lease_until_;
  TimePoint orphaned_until_ = kNever;
  TimePoint tidy_at_ = kNever;
  TimePoint kill_at_ = kNever;
  TimePoint repeat_at_;  // of a freeze or a kill: either can miss a process that was being forked
  TimePoint round_slow_at_ = kNever;
  TimePoint short_since_ = kNever;  // of memory
  TimePoint largest_since_;         // among the jobs that are short
  std::uint32_t rounds_joined_ = 0;
  std::uint32_t rounds_finished_ = 0;
  unsigned repeats_ = 0;
  std::uint32_t started_ = 0;
  std::uint32_t exited_ = 0;
  std::uint64_t frozen_token_ = 0;
  std::uint32_t last_signal_serial_ = 0;
  std::deque<int> signals_;
  bool peers_ready_ = false;
  bool paused_ = false;
  bool frozen_ = false;
  bool populated_ = false;
  bool stop_signalled_ = false;
};

}  // namespace sc
