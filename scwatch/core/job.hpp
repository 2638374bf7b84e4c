// All that the watcher knows of one job that has not ended.
#pragma once

#include <algorithm>
#include <optional>

#include "libbase/time/stability_poller.hpp"
#include "libbase/time/stopwatch.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/effects.hpp"
#include "scwatch/core/gather.hpp"
#include "scwatch/core/job_network.hpp"

namespace sc {

// How long a job outlives its owner's connection: briefly if that host closed it, longer if it only went quiet.
inline constexpr Duration kOwnerDied = 2s;
inline constexpr Duration kOwnerCutOff = 60s;

// The nodes whose links are being waited for.
struct GateWait {
  StabilityPoller poller;
  TimePoint began;
};
using Gate = std::map<std::string, GateWait>;

// What is known of one share of the open attempt, but not stored.
struct ShareWatch {
  TimePoint fenced_at;  // no lease that was granted there runs past it
  bool fenced_by_command = false;
  bool knows_of_stop = false;
  bool failure_seen = false;
  bool stuck = false;                          // its processes outlived SIGKILL
  bool tidying = false;                        // its ranks are over, and what is left has a deadline of its own
  std::optional<std::uint32_t> rounds_joined;  // in all, once it has ended
  std::optional<std::uint32_t> slow_round;     // in which it has been waiting for a while
  TimePoint part_missed_since = kNever;        // another node waits for its part, though it has ended
  TimePoint unready_since = kNever;            // it could have joined the start-up barrier, and has not
  std::optional<TimePoint> counted_until;  // by the last watcher, on the node's clock; until the node reports
  pb::Progress progress;
  bool states_seen = false;
};

// Roughly. A word costs far more than its text if it is short.
inline std::size_t memory_for(const pb::JobSpec& spec) {
  constexpr std::size_t kBytesPerWord = 64;
  const int words =
      spec.argv_size() + spec.environment_size() + spec.node_list_size() + spec.container_arguments_size();
  return spec.ByteSizeLong() + (kBytesPerWord * static_cast<std::size_t>(words));
}

struct Job {
  JobId id() const { return JobId{record.view().id()}; }
  pb::JobState state() const { return record.view().state(); }
  bool is_leased() const { return needs_lease(spec); }
  bool needs_stable_links() const { return !spec.skip_link_check(); }
  bool has_run() const { return !record.view().attempts().empty(); }
  bool has_restarts_left() const {
    return spec.max_restarts() == kRestartAlways || record.view().restarts() < spec.max_restarts();
  }
  // Running, paused or stopping: an attempt is open.
  bool is_placed() const { return state() != pb::QUEUED; }
  bool is_on(AttemptId open) const { return is_placed() && AttemptId{attempt().id()} == open; }

  // Under a time limit, a leased job's run time is stored this often. That bounds the error if no node can tell
  // a restarted watcher how long the ranks ran on, as after a power cut.
  std::optional<Duration> run_time_interval() const {
    if (!is_leased() || spec.time_limit() == 0) return {};
    return std::clamp<Duration>(Duration(spec.time_limit()) / 20, 250ms, 1min);
  }

  // The latest attempt.
  const pb::Attempt& attempt() const { return *record.view().attempts().rbegin(); }
  pb::Attempt& attempt() { return *record.mutable_view()->mutable_attempts()->rbegin(); }
  ShareWatch& watch(int position) { return watches[static_cast<std::size_t>(position)]; }

  pb::JobRecord record;
  pb::JobSpec spec;
  std::string demand;  // what it asks of the nodes, as the scheduler's key; made when first needed
  Stopwatch run_clock;
  Duration restored_run_time{};
  bool outage_uncounted = false;  // no node has told this watcher yet how long the ranks ran on without one
  std::shared_ptr<const pb::JobView> shown;    // in the last status, unless it has changed since
  std::weak_ptr<const std::string> wire_spec;  // while a launch is on its way

  std::vector<ShareWatch> watches;
  Gather gather;
  std::optional<JobNetwork> network;
  Duration run_time_before_attempt{};
  std::optional<Duration> last_node_ended;  // by the run clock
  TimePoint failed_at = TimePoint::min();   // when the failure behind the stop happened
  std::optional<TimePoint> stop_began;
  TimePoint not_before;
  TimePoint memory_wait_ends = kNever;
  Gate gate;
  TimePoint link_wait_began = kNever;
  TimePoint saved_at;

  // The connection of the `score run` that the job must not outlive.
  std::optional<PeerId> owner;
  TimePoint owner_deadline = kNever;
};

}  // namespace sc
