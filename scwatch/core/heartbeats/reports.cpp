#include "scwatch/core/heartbeats/reports.hpp"

#include <algorithm>

#include "libcomm/job/roles.hpp"
#include "scwatch/core/jobs/history.hpp"

namespace sc {
namespace {

// Returns whether a launch may still be on its way to the node. That cannot last for ever, since a transfer
// that stands still closes its channel.
bool is_receiving(const Peers& peers, const Node& node) {
  return std::ranges::any_of(node.paths().all(), [&](const NodePath& path) {
    return path.peer && path.up && peers.at(*path.peer).backlog > 0;
  });
}

bool has_joined_start_barrier(const Job& job, int row, const pb::AttemptReport& report) {
  return report.phase() != pb::AttemptReport::STARTING || !report.rounds_joined().empty() ||
         job.watch().gather(0).has(0, row);
}

// Once the work is done, the nodes stop the services, and a rank may die because its peer was stopped first.
bool is_part_of_dismissal(const Job& job, const pb::Failure& failure) {
  return failure.kind() == pb::Failure::RANK && is_work_done(job.spec(), job.attempt().roles());
}

// Returns whether the node's folders are making progress, or it waits for the other nodes' probes.
bool is_getting_folders(const Job& job, int row) {
  const RowStatus& status = job.watch().row(row);
  const pb::CopyRound& round = job.record().copy_round();
  const bool awaits_others = status.copies.has_placed_probes() && !round.probes_are_checked() &&
                             (row != 0 || !round.probes_are_placed());
  return status.is_restoring || awaits_others;
}

}  // namespace

void Reports::take(Node& node, const pb::Heartbeat& heartbeat) {
  take_cleanup_failures(node, heartbeat);
  unconfirmed_.take(node, heartbeat);
  std::map<AttemptId, const pb::AttemptReport*> reports;
  for (const auto& report : heartbeat.attempts()) {
    reports[AttemptId{report.attempt_id()}] = &report;
    if (!report.survivors().empty()) node.quarantine_for_survivors(report);
  }
  for (const auto& [attempt, entry] : lists_.of(node)) {
    if (leases_.is_on_same_boot(attempt, entry.row)) take_report(entry, heartbeat, reports[attempt]);
  }
}

void Reports::take_report(const ListEntry& entry, const pb::Heartbeat& heartbeat,
                          const pb::AttemptReport* report) {
  Job& job = jobs_.at(entry.job());
  const int row = entry.row;
  const Node& node = job.node_in(row);
  const pb::PlanRow& planned = job.attempt().plan(row);
  const bool knows_of_stop =
      job.state() == pb::STOPPING && leases_.has_applied(heartbeat, job.record().stop().version());
  const bool had_failed = job.watch().row(row).failure_seen;

  job.take_run_time(row, heartbeat);
  job.watch().take_report(row, report, knows_of_stop, job.run_clock().elapsed());
  // The wait for the start goes on from turn to turn.
  const bool is_between_turns = job.is_out_of_turn() || entry.assignment.freeze_request() != 0;
  if (!planned.started() && !is_between_turns) check_start_barrier(entry, heartbeat, report);
  if (job.is_out_of_turn()) take_freeze(job, row, heartbeat, report);
  if (report == nullptr) {
    // Connections outlive a takeover, so a heartbeat that was held up may be older than the start of the ranks.
    const bool knows_of_start = leases_.has_applied(heartbeat, context_.journal.loaded_version());
    if (planned.started() && !planned.gone() && knows_of_start)
      job.stop(make_node_stop(context_, node, node.name() + " no longer knows of its ranks"));
    return job.advance_row(row, false, knows_of_stop);
  }

  if (report->has_failure() && !had_failed && !is_part_of_dismissal(job, report->failure())) {
    // The failure's age is measured on the node's clock alone.
    const Duration age(heartbeat.stamp() - report->failure().stamp());
    job.on_failure(node.name(), report->failure(), context_.now() - age);
  }
  if (!report->rank_states().empty()) take_rank_states(job, row, report->rank_states());
  if (!report->imports().empty()) job.set_imports(report->imports());
  if (job.watch().row(row).stuck) leases_.withhold(job.attempt_id(), row);
  job.advance_row(row, report->phase() != pb::AttemptReport::STARTING,
                  report->phase() == pb::AttemptReport::ENDED && report->survivors().empty());
}

// A node that has heard of the end of the turn starts no keeper, so one without a report has nothing to freeze.
void Reports::take_freeze(Job& job, int row, const pb::Heartbeat& heartbeat, const pb::AttemptReport* report) {
  const std::uint64_t request = job.record().turn_version();
  const bool is_at_rest =
      report == nullptr ? leases_.has_applied(heartbeat, request)
                        : report->freeze_done() == request || report->phase() >= pb::AttemptReport::KILLING;
  if (is_at_rest) job.watch().note_freeze_done(row, request);
}

// No rank starts until all the attempt's keepers have met in round 0 of the all-gather. This stops the job if a
// node that answers has kept the others waiting there for too long.
void Reports::check_start_barrier(const ListEntry& entry, const pb::Heartbeat& heartbeat,
                                  const pb::AttemptReport* report) {
  Job& job = jobs_.at(entry.job());
  const Node& node = job.node_in(entry.row);
  const bool is_excused = report != nullptr ? has_joined_start_barrier(job, entry.row, *report) ||
                                                  is_getting_folders(job, entry.row) || report->awaits_images()
                                            : is_receiving(peers_, node);
  // A node may start nothing while it has no answer from us, or while the job is paused. It hears of a resume
  // only once that is committed to its list.
  const bool may_start =
      job.state() == pb::RUNNING && entry.assignment.wanted() == pb::WANT_RUN && is_timely(context_, heartbeat);
  const Duration run_time = job.run_clock().elapsed();
  job.watch().set_unready(entry.row, may_start && !is_excused, run_time);

  // A node starts nothing until the ranks that it gave up are dead, which may take the whole kill_timeout.
  Duration limit = context_.timeout() + context_.config.watch.kill_timeout + job.patience();
  for (RoleIndex role = 0; role < role_count(job.spec()); ++role)
    limit = std::max(limit, Duration(options_of(job.spec(), role).startup_timeout()));
  if (run_time - job.watch().row(entry.row).unready_since.value_or(run_time) < limit) return;
  pb::Stop stop =
      make_node_stop(context_, node,
                     fmt::format("{} was not ready to start its ranks within {}; look there for a hung mount "
                                 "or disk, or give the job more --patience",
                                 node.name(), format_duration(limit)));
  stop.set_failed_node(node.name());
  job.stop(std::move(stop));
}

// Makes an event, once, of what a hung job's ranks were doing just before they were stopped.
void Reports::take_rank_states(Job& job, int row, const std::string& states) {
  const bool hung = job.state() == pb::STOPPING && job.record().stop().why() == pb::Stop::HUNG;
  if (!hung || job.watch().row(row).rank_states_seen) return;
  job.watch().note_rank_states(row);
  const std::string& node = job.node_in(row).name();
  const std::string message = fmt::format("job {} on {}, before the stop: {}", job.id(), node, states);
  context_.events.add("job.hung", Level::kWarning, node, message).set_job(raw(job.id()));
}

// Makes an event, once, of each cleanup command that failed. Its attempt may be long over, as on a node that
// was cut off.
void Reports::take_cleanup_failures(const Node& node, const pb::Heartbeat& heartbeat) {
  std::set<AttemptId> failed;
  for (const auto& report : heartbeat.attempts()) {
    if (report.cleanup_failure().empty()) continue;
    const AttemptId attempt{report.attempt_id()};
    failed.insert(attempt);
    if (failed_cleanups_[node.index()].contains(attempt)) continue;
    pb::Event& event =
        context_.events.add("job.cleanup_failed", Level::kWarning, node.name(), report.cleanup_failure());
    if (lists_.of(node).contains(attempt)) event.set_job(raw(lists_.of(node).at(attempt).job()));
  }
  failed_cleanups_[node.index()] = std::move(failed);
}

}  // namespace sc
