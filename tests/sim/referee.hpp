// Checks a simulated cluster against the promises P1 to P12 of the architecture page. It judges by what really
// happens on the hosts, and not by what the cores believe.
#pragma once

#include <optional>

#include "tests/sim/queue_referee.hpp"

namespace sc::sim {

class Referee : public Observer {
 public:
  explicit Referee(World& world) : world_(world), queue_(world) {}

  QueueReferee& queue() { return queue_; }

  void on_ranks(const pb::Launch& launch, Ranks state) override;
  void on_stop_signal(const pb::Launch& launch) override { queue_.on_stop_signal(launch); }
  void on_daemon(const std::string& host, bool is_running) override { on_trouble(host, !is_running); }
  void on_watcher_started(const Config& config) override;
  void on_leading(const std::string& watcher, std::uint64_t term, Duration timeout) override;
  void on_leader_gone() override;
  void on_watcher_exit() override;
  void on_watcher_log(const LogLine& line) override;
  void on_stored(const pb::JobRecord& record) override;
  void on_batch(const pb::Batch& batch) override { queue_.on_batch(batch); }
  void on_reply(const pb::Reply& reply) override;

  // Notes the beginning or the end of a fault that could explain the node's loss.
  void on_trouble(const std::string& node, bool begins);
  // Notes that the watcher may notice any loss this much later.
  void on_watcher_stalled(Duration length);
  // Requires that the watcher has noticed that the node has been out of reach since `since`.
  void expect_lost(const std::string& node, TimePoint since);
  // Allows the job to be stopped as hung, because its ranks make no progress or a keeper cannot see that they
  // do.
  void excuse_hang(std::uint64_t job) { jobs_[job].may_hang = true; }

  // Returns whether it has had a fault within the last `period`.
  bool was_troubled(const std::string& who, Duration period);
  bool counts_as_up(const std::string& node) { return troubles_[node].up_since != kNever; }
  // Describes a job that has not ended or has left a process. Returns nothing if there is none.
  std::string describe_unfinished() const;

 private:
  struct Job {
    std::uint32_t latest_started = 0;
    std::map<std::pair<std::uint32_t, std::string>, Ranks> ranks;  // By the attempt's number and the node.
    bool may_hang = false;
    pb::JobView stored;
    Words unconfirmed;          // The nodes on which the store says that the last attempt may still run.
    std::uint64_t request = 0;  // The id of the request that made it.
  };
  struct Trouble {
    int open = 0;
    int faults = 0;  // All so far. A node's first is that its scored has yet to start.
    std::optional<TimePoint> ended;
    TimePoint up_since = kNever;  // Since when the watcher has counted the node as up.
  };

  // Compares what the store says of one row of an attempt's plan with the ranks that are really there.
  void check_row(const Job& job, const pb::Attempt& attempt, const pb::PlanRow& row);
  void check_role_order(Job& job, const pb::Launch& launch);

  World& world_;
  QueueReferee queue_;
  TimePoint began_ = world_.now();
  Duration longest_timeout_{};
  std::map<std::uint64_t, Job> jobs_;
  std::map<std::uint64_t, std::uint64_t> jobs_by_request_;
  std::map<std::string, Trouble> troubles_;
  std::map<std::uint64_t, TimePoint> terms_;  // When a watcher began to lead in each.
};

}  // namespace sc::sim
