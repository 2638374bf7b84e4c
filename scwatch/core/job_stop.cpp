#include "scwatch/core/job_stop.hpp"

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "libbase/time/backoff.hpp"
#include "scwatch/core/history.hpp"
#include "scwatch/core/scheduler.hpp"

namespace sc {
namespace {

constexpr Backoff kRestartBackoff{200ms, 10s};
// An attempt that ran this long was no crash loop.
constexpr Duration kStableRun = 30s;
// A node notices its own trouble a little after the ranks elsewhere that it brought down.
constexpr Duration kKnockOn = 1s;

void restate_cause(Cluster& cluster, Job& job, pb::Stop cause) {
  pb::Stop& stop = *job.record.mutable_stop();
  cause.set_version(stop.version());
  cause.set_without_grace(stop.without_grace());
  stop = std::move(cause);
  note_stop(cluster, job);
  cluster.log(Level::kWarning, {},
              fmt::format("job {} is now stopping because {}", raw(job.id()), stop.text()));
  cluster.save(job);
}

// Ranks fail or hang when their peer vanishes, well before the watcher has noticed.
void blame_node(Cluster& cluster, Job& job, const Node& node, const std::string& what_happened) {
  if (job.record.stop().why() != pb::Stop::RANK_FAILED && job.record.stop().why() != pb::Stop::HUNG) return;
  pb::Stop stop =
      make_node_stop(cluster, node, fmt::format("{}; as a result {}", what_happened, job.record.stop().text()));
  stop.mutable_fault()->set_text(what_happened);
  stop.mutable_fault()->set_unix_ms(std::min(stop.fault().unix_ms(), job.attempt().cause().unix_ms()));
  restate_cause(cluster, job, std::move(stop));
}

bool needs_fence_command(Cluster& cluster, const Job& job, const Node& node, const ShareWatch& watch) {
  return !cluster.config.watch.fence_command.empty() && will_restart(job) && node.has_failed() &&
         !watch.fenced_by_command;
}

enum class Awaited : std::uint8_t { kNothing, kRanks, kDaemon, kFenceCommand, kLease };

// What the stop still waits for at one share.
Awaited awaited_at(Cluster& cluster, Job& job, int position) {
  const pb::PlanRow& share = job.attempt().plan(position);
  if (share.gone()) return Awaited::kNothing;
  Node& node = cluster.node(share.node());
  const ShareWatch& watch = job.watch(position);
  const std::string trouble = why_out_of_reach(node, share);
  if (trouble.empty() && !watch.stuck) return Awaited::kRanks;

  if (!trouble.empty() && !watch.knows_of_stop) {
    // Without a lease, ranks outlive a lost daemon. Whether they did decides whose exit code the job gets.
    const bool may_tell = !job.is_leased() && job.record.stop().why() == pb::Stop::RANK_FAILED &&
                          node.health.is_lost() && node.record.cause() != pb::UNREACHABLE;
    if (may_tell && !cluster.is_due(node.health.lost_at() + patience_of(cluster, job))) return Awaited::kDaemon;
    blame_node(cluster, job, node, trouble);
  }
  if (!job.is_leased()) return Awaited::kNothing;
  if (needs_fence_command(cluster, job, node, watch)) {
    // After a mass loss the watcher may still be the one cut off, unless it has somewhere to go.
    const bool doubted = node.record.doubted();
    node.fence_wanted =
        node.fence_wanted || !doubted || (cluster.is_due(node.doubted_until) && has_room_to_move(cluster, job));
    return Awaited::kFenceCommand;
  }
  return cluster.is_due(watch.fenced_at) ? Awaited::kNothing : Awaited::kLease;
}

void queue_again(Cluster& cluster, Job& job) {
  if (job.record.stop().why() != pb::Stop::MAINTENANCE) {
    const Duration ran = job.run_clock.elapsed(cluster.now.time) - job.run_time_before_attempt;
    const std::uint32_t earlier = ran >= kStableRun ? 0 : job.record.quick_failures();
    job.not_before =
        cluster.now.time + (earlier == 0 ? 0s : kRestartBackoff.jittered(earlier - 1, cluster.random()));
    job.record.set_quick_failures(earlier + 1);
    job.record.mutable_view()->set_restarts(job.record.view().restarts() + 1);
  }
  set_state(cluster, job, pb::QUEUED, "");
}

void close_attempt(Cluster& cluster, Job& job) {
  Words silent;
  for (const auto& share : job.attempt().plan()) {
    if (!share.gone()) silent.push_back(share.node());
  }
  job.attempt().set_closed_unix_ms(to_unix_ms(cluster.now.wall));
  job.record.clear_signals();
  job.record.clear_network();
  std::string reason = job.record.stop().text();
  if (!silent.empty() && job.is_leased()) {
    cluster.log(Level::kInfo, {},
                fmt::format("job {}: attempt {} is fenced on {}, where no lease is left", raw(job.id()),
                            job.attempt().number(), fold_hostlist(silent)));
  } else if (!silent.empty()) {
    reason += fmt::format("; the stop is unconfirmed on {}", fold_hostlist(silent));
  }
  if (will_restart(job)) return queue_again(cluster, job);
  const pb::Stop::Why why = job.record.stop().why();
  if (job.is_leased() &&
      (why == pb::Stop::RANK_FAILED || why == pb::Stop::NODE_FAILED || why == pb::Stop::HUNG))
    reason += "; no restart is left";
  end_job(cluster, job, why == pb::Stop::CANCEL ? pb::CANCELLED : pb::FAILED, job.record.stop().exit_code(),
          reason);
}

}  // namespace

pb::Stop make_stop(pb::Stop::Why why, int exit_code, std::string text) {
  pb::Stop stop;
  stop.set_why(why);
  stop.set_exit_code(exit_code);
  stop.set_text(std::move(text));
  return stop;
}

pb::Stop make_node_stop(const Cluster& cluster, const Node& node, std::string what_happened) {
  pb::Stop stop = make_stop(pb::Stop::NODE_FAILED, kExitRuntime, std::move(what_happened));
  *stop.mutable_fault() = fault_of(cluster, node);
  return stop;
}

void set_state(Cluster& cluster, Job& job, pb::JobState state, const std::string& reason) {
  if (job.state() == state && job.record.view().reason() == reason) return;
  job.record.mutable_view()->set_state(state);
  job.record.mutable_view()->set_reason(reason);
  job.run_clock.set_running(state == pb::RUNNING, cluster.now.time);
  cluster.save(job);
}

Duration patience_of(const Cluster& cluster, const Job& job) {
  return job.spec.has_patience() ? Duration(job.spec.patience()) : cluster.config.watch.patience;
}

void stop_job(Cluster& cluster, Job& job, pb::Stop stop) {
  if (job.state() == pb::STOPPING) return;
  const bool asked_for = stop.why() == pb::Stop::CANCEL || stop.why() == pb::Stop::MAINTENANCE;
  cluster.add_job_event(job.id(), "job.stopping", asked_for ? Level::kInfo : Level::kWarning,
                        "is stopping: " + stop.text());
  set_state(cluster, job, pb::STOPPING, stop.text());
  stop.set_version(cluster.settled_version());
  *job.record.mutable_stop() = std::move(stop);
  job.stop_began = cluster.now.time;
  note_stop(cluster, job);
}

void on_rank_failure(Cluster& cluster, Job& job, const std::string& node, const pb::Failure& failure,
                     TimePoint when) {
  pb::Stop::Why why = pb::Stop::RANK_FAILED;
  if (failure.kind() == pb::Failure::NODE) why = pb::Stop::NODE_FAILED;
  if (failure.kind() == pb::Failure::CANNOT_START) why = pb::Stop::CANNOT_START;
  pb::Stop stop = make_stop(why, failure.exit_code(), failure.text());
  if (why == pb::Stop::NODE_FAILED) stop.set_failed_node(node);
  pb::Fault& fault = *stop.mutable_fault() = fault_at(cluster, when, node);
  fault.set_text(failure.text());
  if (failure.has_rank()) fault.set_rank(failure.rank());
  if (job.state() != pb::STOPPING) {
    job.failed_at = when;
    return stop_job(cluster, job, std::move(stop));
  }
  // Reports race, so the first to arrive need not be the first that happened.
  const bool came_first = when - (why == pb::Stop::RANK_FAILED ? 0s : kKnockOn) < job.failed_at;
  if (job.record.stop().why() != pb::Stop::RANK_FAILED || !came_first) {
    note_effect(job, fault);
    return cluster.save_later(job);
  }
  job.failed_at = when;
  restate_cause(cluster, job, std::move(stop));
}

void cancel_job(Cluster& cluster, Job& job, std::string why, bool without_grace) {
  if (!job.is_placed()) return end_job(cluster, job, pb::CANCELLED, kExitCancelled, why);
  pb::Stop stop = make_stop(pb::Stop::CANCEL, kExitCancelled, std::move(why));
  // A job that is already failing for good keeps its exit code.
  job.state() == pb::STOPPING&& will_restart(job) ? restate_cause(cluster, job, std::move(stop))
                                                  : stop_job(cluster, job, std::move(stop));
  if (!without_grace || job.record.stop().without_grace()) return;
  job.record.mutable_stop()->set_without_grace(true);
  cluster.log(Level::kInfo, {},
              fmt::format("job {}: killing its ranks without waiting out the grace, as asked", raw(job.id())));
  cluster.save(job);
}

void end_job(Cluster& cluster, Job& job, pb::JobState state, int exit_code, const std::string& reason) {
  const JobId id = job.id();
  const std::string when = job.has_run()
                               ? "after running for " + format_duration(job.run_clock.elapsed(cluster.now.time))
                               : "before it started";
  const std::string how = state == pb::FAILED ? fmt::format("failed with exit code {}", exit_code)
                                              : std::string(state == pb::DONE ? "is done" : "was cancelled");
  cluster.add_job_event(id, "job.ended", state == pb::FAILED ? Level::kError : Level::kInfo,
                        fmt::format("{} {}{}{}", how, when, reason.empty() ? "" : ": ", reason));
  if (job.is_placed()) job.attempt().set_closed_unix_ms(to_unix_ms(cluster.now.wall));
  job.record.mutable_view()->set_exit_code(exit_code);
  job.record.clear_network();
  job.record.clear_node_clocks();
  job.record.set_end_event(cluster.record.last_event());
  job.record.set_ended_unix_ms(to_unix_ms(cluster.now.wall));
  job.record.mutable_view()->set_ended_unix_ms(job.record.ended_unix_ms());
  job.record.mutable_view()->set_run_time(job.run_clock.elapsed(cluster.now.time).count());
  set_state(cluster, job, state, reason);
  cluster.retire_job(job);
  while (cluster.ended_jobs.size() > kKeptJobs) {
    cluster.unsaved.dropped_jobs.push_back(JobId{cluster.ended_jobs.front().view().id()});
    cluster.ended_jobs.pop_front();
  }
}

std::string why_out_of_reach(const Node& node, const pb::PlanRow& share) {
  if (!node.configured) return fmt::format("{} is no longer in the config", node.name());
  if (!node.boot_id.empty() && node.boot_id != share.boot_id())
    return fmt::format("{} rebooted, or lost its state folder", node.name());
  if (!node.refusal.empty()) return fmt::format("{} does not obey this watcher", node.name());
  if (node.health.is_lost()) return node.record.loss();
  if (!node.health.is_watched() && (node.leaving || node.boot_id.empty())) {
    return fmt::format("scored on {} was told to stop", node.name());
  }
  return {};
}

bool will_restart(const Job& job) {
  switch (job.record.stop().why()) {
    case pb::Stop::MAINTENANCE: return job.is_leased();
    case pb::Stop::RANK_FAILED:
    case pb::Stop::HUNG:
    case pb::Stop::NODE_FAILED: return job.has_restarts_left();
    // At first it is a mistake in the command. Later it may be a file system that is not mounted yet.
    case pb::Stop::CANNOT_START: return job.has_restarts_left() && job.attempt().number() > 1;
    default: return false;
  }
}

void advance_stop(Cluster& cluster, Job& job) {
  bool waiting = false;
  std::string obstacle;
  for (int position = 0; position < job.attempt().plan_size(); ++position) {
    const Awaited awaited = awaited_at(cluster, job, position);
    waiting = waiting || awaited != Awaited::kNothing;
    // The usual waits are short, and naming them would cost a commit each.
    const std::string& node = job.attempt().plan(position).node();
    if (awaited == Awaited::kDaemon) obstacle = fmt::format("; waiting for scored on {} to return", node);
    if (awaited == Awaited::kFenceCommand)
      obstacle = fmt::format("; waiting for fence_command to succeed on {}", node);
  }
  waiting ? set_state(cluster, job, pb::STOPPING, job.record.stop().text() + obstacle)
          : close_attempt(cluster, job);
}

}  // namespace sc
