#include "scwatch/core/recovery/stopping.hpp"

#include "libbase/text/hostlist.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"
#include "scwatch/core/recovery/cuts.hpp"
#include "scwatch/core/recovery/gpu_faults.hpp"
#include "scwatch/core/recovery/supervision.hpp"

namespace sc {
namespace {

enum class Awaited : std::uint8_t { kNothing, kReport, kDaemon, kFenceCommand, kFence };

// Waits for one row of a stopping job, and returns what it waits for.
Awaited await_row(Context& context, const Leases& leases, Job& job, int row) {
  const Node& node = job.node_in(row);
  if (node.is_leaving() && job.record().stop().fault().node() == node.name()) job.excuse_leaving_node();
  if (job.attempt().plan(row).gone())
    return awaits_gpu_reading(job, node) ? Awaited::kReport : Awaited::kNothing;
  const RowStatus& status = job.watch().row(row);
  const std::string trouble = why_out_of_reach(job, row);
  // Ranks that wait for a peer which is gone seldom obey the stop signal, and can save nothing with it.
  const bool has_lost_peers = !trouble.empty() || !job.record().stop().fault().peer().empty();
  if (has_lost_peers && job.spec().has_grace_after_loss() && job.will_restart())
    job.shorten_grace(Duration(job.spec().grace_after_loss()));
  if (trouble.empty() && !status.stuck) return Awaited::kReport;

  if (!trouble.empty() && !status.knows_of_stop) {
    // Without a lease, ranks outlive a lost scored. Only its return can tell whether the failed rank was the
    // cause, and so whose exit code the job gets.
    const bool may_tell = !job.attempt().leased() && job.record().stop().why() == pb::Stop::RANK_FAILED &&
                          node.health().is_lost() && node.record().cause() != pb::UNREACHABLE &&
                          !node.is_declared_dead();
    const TimePoint deadline = node.health().lost_at() + job.patience();
    if (may_tell && context.now() < deadline) {
      context.agenda.wake_at(deadline);
      return Awaited::kDaemon;
    }
    job.blame_node(node, trouble);
  }
  if (job.will_restart() && leases.needs_fence_command(job.attempt_id(), row)) return Awaited::kFenceCommand;
  // No wait ends an attempt that is not leased. The row stays unconfirmed, and holds back only the successor.
  if (!job.attempt().leased()) return Awaited::kNothing;
  if (leases.is_fenced(job.attempt_id(), row)) return Awaited::kNothing;
  context.agenda.wake_at(leases.fenced_at(job.attempt_id(), row));
  return Awaited::kFence;
}

// After a mass loss the watcher may be the one that is cut off. It then switches a node off only when its doubt
// has run out, and the job has somewhere else to go.
bool may_run_fence_command(const Context& context, const Capacity& capacity, const Job& job, const Node& node) {
  return !node.record().doubted() || (context.now() >= node.doubted_until() && capacity.has_room_to_move(job));
}

// Makes a cut between two nodes the cause of a failure or a hang. The job keeps its exit code, since the cut
// may only be a firewall that the ranks never met.
void blame_cut(Job& job) {
  pb::Stop stop = job.record().stop();
  if (stop.why() != pb::Stop::RANK_FAILED && stop.why() != pb::Stop::HUNG) return;
  std::optional<pb::TroubleSpot> cut = find_cut(job);
  if (!cut) return;
  if (stop.why() == pb::Stop::HUNG) cut->set_is_certain(true);
  stop.set_text(fmt::format("{}; probably as a result, {}", describe_cut(*cut), stop.text()));
  stop.mutable_fault()->set_text(describe_cut(*cut));
  stop.mutable_fault()->clear_rank();
  job.stop_for_cut(std::move(stop), *cut);
}

void restart_or_end(Context& context, Jobs& jobs, Job& job) {
  blame_failed_gpu(context, job);
  blame_cut(job);
  Words silent;
  for (const auto& row : job.attempt().plan()) {
    if (!row.gone()) silent.push_back(row.node());
  }
  const pb::Stop stop = job.record().stop();
  std::string reason = stop.text();
  if (!silent.empty() && job.attempt().leased()) {
    context.log(Level::kInfo, {},
                fmt::format("job {}: attempt {} is fenced on {}, where no lease is left", job.id(),
                            job.attempt().number(), fold_hostlist(silent)));
  } else if (!silent.empty()) {
    reason += fmt::format("; the stop is unconfirmed on {}", fold_hostlist(silent));
  }
  if (job.will_restart()) return jobs.queue_again(job);
  const bool is_failure = stop.why() == pb::Stop::RANK_FAILED || stop.why() == pb::Stop::NODE_FAILED ||
                          stop.why() == pb::Stop::HUNG;
  if (is_failure && job.spec().max_restarts() > 0) reason += "; no restart is left";
  if (const Duration window(job.spec().restart_window()); is_failure && window > 0s)
    reason += fmt::format(", after {} within {}", job.spec().max_restarts(), format_duration(window));
  jobs.end(job, stop.why() == pb::Stop::CANCEL ? pb::CANCELLED : pb::FAILED, stop.exit_code(), reason);
}

}  // namespace

void advance_stop(Context& context, const Leases& leases, Jobs& jobs, const Capacity& capacity, Job& job,
                  std::set<const Node*>& to_fence) {
  bool is_over = true;
  std::string obstacle;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    const Node& node = job.node_in(row);
    const Awaited awaited = await_row(context, leases, job, row);
    if (awaited != Awaited::kNothing) is_over = false;
    // Only the long waits are shown to users, because each change of a job's reason costs a commit.
    if (awaited == Awaited::kDaemon)
      obstacle = fmt::format("; waiting for scored on {} to return", node.name());
    if (awaited != Awaited::kFenceCommand) continue;
    obstacle = fmt::format("; waiting for fence_command to succeed on {}", node.name());
    context.agenda.wake_at(node.doubted_until());
    if (may_run_fence_command(context, capacity, job, node)) to_fence.insert(&node);
  }
  if (is_over) return restart_or_end(context, jobs, job);
  job.set_stop_obstacle(obstacle);
}

}  // namespace sc
