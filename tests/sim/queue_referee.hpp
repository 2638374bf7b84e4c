// Checks the queue's promises, P11 and P12. It has a plain model of its own of what fits where, which is enough
// for the simulator's jobs, with their one rank on each node.
#pragma once

#include "tests/sim/model/observer.hpp"
#include "tests/sim/model/world.hpp"

namespace sc::sim {

// Every simulated node has this many slots, and as many GPUs.
inline constexpr std::uint32_t kSlotsPerNode = 2;

class QueueReferee {
 public:
  explicit QueueReferee(World& world) : world_(world) {}

  void on_batch(const pb::Batch& batch);
  void on_ranks(const pb::Launch& launch, Ranks state);
  void on_stop_signal(const pb::Launch& launch);
  // Also judges the order of jobs from now on. That is right only if these nodes always take work.
  void judge_order_on(Words nodes) { nodes_ = std::move(nodes); }
  // Is called several times a second. `is_calm` says that a watcher leads and has no trouble.
  void look_for_inversion(bool is_calm);

 private:
  struct Job {
    pb::JobRecord record;
    bool is_waiting = false;
    std::set<std::uint64_t> passed_by;  // Attempts that started while it waited, and may stay for ever.
  };
  struct RunningRanks {
    std::uint64_t job = 0;
    Words gpus;
  };
  using Counts = std::function<bool(const Job&)>;

  const pb::JobSpec& spec_of(const Job& job) const;
  static bool waits_for_slots(const pb::JobRecord& record);
  bool fits_beside(const Job& job, const Counts& counts) const;
  void check_given_once();
  void check_passing(const Job& started, const std::set<std::uint64_t>& waited_before);
  void check_ends(const pb::JobRecord& record);

  World& world_;
  std::map<std::uint64_t, Job> jobs_;
  std::map<std::uint64_t, pb::JobSpec> specs_;
  std::map<std::string, std::map<std::uint64_t, RunningRanks>> running_;  // By node and attempt.
  std::set<std::pair<std::string, std::uint64_t>> stopping_;              // Likewise.
  Words nodes_;
  std::pair<std::uint64_t, std::uint64_t> inverted_;  // A job, and the starts so far at its priority or above.
  TimePoint inverted_since_ = kNever;
};

}  // namespace sc::sim
