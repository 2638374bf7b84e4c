// Holds the cluster to its promises, from what really happens rather than from what the cores believe.
#pragma once

#include <optional>

#include "scwatch/core/state/records.pb.h"
#include "tests/sim/world.hpp"

namespace sc::sim {

// The ranks of one attempt on one node. Stuck ones are in the kernel for good, and run no code of their own.
enum class Ranks : std::uint8_t { kUnstarted, kRunning, kFrozen, kStuck, kSucceeded, kDead };

class Referee {
 public:
  explicit Referee(World& world) : world_(world) {}

  void on_ranks(const pb::Launch& launch, Ranks state);
  void on_stored(const pb::JobRecord& record);
  // Something is being done to the node that could explain its loss; or no longer.
  void on_trouble(const std::string& node, bool begins);
  // The watcher may notice a loss that much later.
  void on_watcher_stalled(Duration length);
  void on_lost(const std::string& node, Duration timeout);
  void on_up(const std::string& node, bool is_up) { troubles_[node].up_since = is_up ? world_.now() : kNever; }
  // The node has been out of reach since `since`, and the watcher should know by now.
  void expect_lost(const std::string& node, TimePoint since);
  void on_acknowledged(const pb::JobView& job);
  // Its ranks make no progress, or a keeper cannot see that they do.
  void excuse_hang(std::uint64_t job) { jobs_[job].may_hang = true; }

  // Whether something was being done to it within the last `period`.
  bool was_troubled(const std::string& who, Duration period);
  bool counts_as_up(const std::string& node) { return troubles_[node].up_since != kNever; }

  // Which job has not ended, or has left a process; empty if none.
  std::string describe_unfinished() const;

 private:
  struct Job {
    std::uint32_t latest_started = 0;
    std::map<std::pair<std::uint32_t, std::string>, Ranks> shares;  // by attempt and node
    bool is_leased = false;
    bool may_hang = false;
    pb::JobView stored;
  };
  struct Trouble {
    int open = 0;
    int faults = 0;  // in all; a node's first is that its scored has yet to start
    std::optional<TimePoint> ended;
    TimePoint up_since = kNever;  // in the watcher's eyes
  };

  void check_share(const Job& job, const pb::Attempt& attempt, const pb::PlanRow& share);

  World& world_;
  TimePoint began_ = world_.now();
  std::map<std::uint64_t, Job> jobs_;
  std::map<std::uint64_t, std::uint64_t> jobs_by_request_;
  std::map<std::string, Trouble> troubles_;
};

}  // namespace sc::sim
