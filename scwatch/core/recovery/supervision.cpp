#include "scwatch/core/recovery/supervision.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/job/seats.hpp"
#include "scwatch/core/copies/generations.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/recovery/cuts.hpp"
#include "scwatch/core/recovery/gpu_faults.hpp"
#include "scwatch/core/recovery/hangs.hpp"
#include "scwatch/core/recovery/slow_ranks.hpp"

namespace sc {
namespace {

// How the rows of an attempt stand.
struct Survey {
  std::vector<const Node*> lost;  // These may yet return with their ranks.
  Words stuck;                    // Processes on these have outlived SIGKILL.
  std::optional<pb::Stop> fatal;
  bool finished = true;
  bool only_cleaning_up = true;  // No rank is left, so the time limit no longer applies.
  bool any_unheard = false;      // Some node has yet to tell this watcher how its ranks are doing.
  bool any_pulls = false;
};

bool has_left_a_round(const Job& job, int row) {
  const RowStatus& status = job.watch().row(row);
  for (std::uint32_t world = 0; status.has_ended && world < job.watch().world_count(); ++world) {
    const bool takes_part = world == 0 || has_role(job.attempt().plan(row), world - 1);
    if (takes_part && job.watch().gather(world).latest_round() >= status.rounds_joined[world]) return true;
  }
  return false;
}

Survey survey_rows(const Context& context, const Job& job) {
  Survey found;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    const Node& node = job.node_in(row);
    const RowStatus& status = job.watch().row(row);
    if (has_left_a_round(job, row)) {
      found.fatal =
          make_stop(pb::Stop::RANK_FAILED, kExitFailure,
                    fmt::format("the ranks on {} exited while others wait for them in MPI", node.name()));
    }
    if (status.stuck) found.stuck.push_back(node.name());
    if (job.attempt().plan(row).gone() || status.stuck) continue;
    found.finished = false;
    found.any_pulls = found.any_pulls || status.awaits_images;
    found.only_cleaning_up = found.only_cleaning_up && status.cleaning_up;
    found.any_unheard = found.any_unheard || node.health().state() == Liveness::kExpected;
    std::string trouble = why_out_of_reach(job, row);
    if (node.health().is_lost() && trouble == node.record().loss()) {
      found.lost.push_back(&node);
      continue;
    }
    if (trouble.empty() && node.is_quarantined() && (job.attempt().leased() || job.record().lease_asked()))
      trouble = fmt::format("{} was quarantined, and so gets no leases", node.name());
    if (!trouble.empty()) found.fatal = make_loss_stop(context, node, trouble);
  }
  return found;
}

// A restarted watcher relies on the nodes to repeat their parts of the all-gather. A node whose ranks have
// ended cannot, if its scored has restarted too or stays away. This waits for such parts, and returns a stop
// once one is overdue.
std::optional<pb::Stop> await_missing_parts(Context& context, Job& job) {
  std::set<int> awaited;
  for (std::uint32_t world = 0; world < job.watch().world_count(); ++world) {
    const auto round = job.watch().slow_round(world);
    for (const int row : job.watch().gather(world).rows()) {
      if (round && job.watch().gather(world).lacks(*round, row)) awaited.insert(row);
    }
  }
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    const RowStatus& status = job.watch().row(row);
    const bool has_ended = job.attempt().plan(row).gone() || status.stuck;
    const bool is_missed = has_ended && awaited.contains(row);
    job.watch().set_part_missed(row, is_missed);
    if (!is_missed) continue;
    const TimePoint deadline = status.part_missed_since + context.timeout() + job.patience();
    context.agenda.wake_at(deadline);
    if (context.now() < deadline) continue;
    return make_node_stop(
        context, job.node_in(row),
        fmt::format("the ranks on {} have ended, and their part of a barrier that others wait in was "
                    "lost when the watcher restarted",
                    job.node_in(row).name()));
  }
  return {};
}

// Pauses the job for its lost nodes while its patience lasts, and then stops it. A job that can restart
// elsewhere does not wait at all, unless its user has set a patience, or the watcher may be the one that is cut
// off.
void wait_or_move(Context& context, const Capacity& capacity, Job& job, const std::vector<const Node*>& lost) {
  const Node& first = *std::ranges::min(lost, {}, [](const Node* node) { return node->health().lost_at(); });
  const bool doubted = std::ranges::any_of(lost, [](const Node* node) { return node->record().doubted(); });
  const bool moves_at_once =
      !doubted && !job.spec().has_patience() && job.outlives_loss() && capacity.has_room_to_move(job);
  const bool is_in_vain = std::ranges::any_of(lost, &Node::is_declared_dead);
  const Duration usual_wait = job.patience() * (doubted ? kDoubtFactor : 1);
  const Duration wait = moves_at_once || is_in_vain ? 0s : usual_wait;

  Words others;
  for (const Node* node : lost) {
    if (node != &first) others.push_back(node->name());
  }
  std::string loss = first.record().loss();
  if (!others.empty()) loss += ", as well as " + fold_hostlist(others);
  const TimePoint deadline = first.health().lost_at() + wait;
  if (context.now() < deadline) {
    context.agenda.wake_at(deadline);
    return job.pause(fmt::format("{}; waiting up to {} for its return", loss, format_duration(wait)), &first);
  }
  if (wait != 0s) loss += " and did not return within " + format_duration(wait);
  pb::Stop stop = make_loss_stop(context, first, loss);
  // A node that flaps may be back before the next attempt is placed, and would bring that one down too.
  if (moves_at_once && is_elastic(job.spec())) stop.set_failed_node(first.name());
  job.stop(std::move(stop));
}

// Rule 23: an attempt that began without a lease counts as leased only once each of its keepers has taken one.
// A node that has not heard of the change would run on past its fence.
void await_lease(Job& job) {
  if (!job.record().lease_asked() || job.attempt().leased()) return;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    if (!job.attempt().plan(row).gone() && !job.watch().row(row).lease_taken) return;
  }
  job.note_lease_taken();
}

}  // namespace

std::string why_out_of_reach(const Job& job, int row) {
  const Node& node = job.node_in(row);
  if (!node.is_configured()) return fmt::format("{} is no longer in the config", node.name());
  if (!node.boot_id().empty() && node.boot_id() != job.attempt().plan(row).boot_id())
    return fmt::format("{} rebooted, or lost its state folder", node.name());
  if (node.refuses_to_obey()) return fmt::format("{} does not obey this watcher", node.name());
  if (node.health().is_lost()) return node.record().loss();
  if (node.health().is_absent() && (node.is_leaving() || node.boot_id().empty()))
    return fmt::format("scored on {} was told to stop", node.name());
  return {};
}

void lease_movable_jobs(Jobs& jobs, const Capacity& capacity) {
  for (Job* job : jobs.placed()) {
    const bool has_none = !job->attempt().leased() && !job->record().lease_asked();
    if (has_none && job->state() != pb::STOPPING && capacity.needs_lease(job->spec(), job->plan_nodes()))
      job->ask_for_lease();
  }
}

void supervise(Context& context, Jobs& jobs, const Capacity& capacity, Job& job) {
  await_lease(job);
  const std::optional<pb::Stop> part_is_lost = await_missing_parts(context, job);
  const Survey found = survey_rows(context, job);
  job.store_run_time_if_due();
  job.set_pulling(found.any_pulls);
  if (const auto row = found.finished ? row_without_final_part(job) : std::nullopt) {
    const Node& node = job.node_in(*row);
    return job.stop(make_node_stop(
        context, node,
        fmt::format("the ranks on {} ended, but their kept folders were not copied", node.name())));
  }
  if (found.finished) {
    return jobs.end(
        job, pb::DONE, 0,
        found.stuck.empty() ? "" : "it left a process that cannot be killed on " + fold_hostlist(found.stuck));
  }
  if (found.fatal) return job.stop(*found.fatal);
  if (part_is_lost) return job.stop(*part_is_lost);
  if (const auto stop = stop_for_failed_gpu(context, job)) return job.stop(*stop);

  const Duration limit(job.spec().time_limit());
  if (limit > 0s && !found.any_unheard && !found.only_cleaning_up && !found.any_pulls) {
    const TimePoint deadline = job.run_clock().reaches(limit);
    if (context.now() >= deadline) {
      return job.stop(make_stop(pb::Stop::TIME_LIMIT, kExitTimeLimit,
                                "it reached its time limit of " + format_duration(limit)));
    }
    context.agenda.wake_at(deadline);
  }

  // What a node found out while its neighbor was lost, or the ranks were frozen, must not count as a cut.
  if (job.state() == pb::PAUSED) job.watch().set_cut(false, false);
  if (!found.lost.empty()) return wait_or_move(context, capacity, job, found.lost);
  if (const Job* paused = job.paused_as())
    return job.pause(
        fmt::format("{} asked; `score resume {}` ends it", paused->record().paused_by(), paused->id()));
  if (job.state() == pb::PAUSED) return job.resume();
  report_slow_ranks(context, job);
  watch_for_cuts(context, capacity, job);
  if (job.state() == pb::RUNNING) stop_if_hung(context, job);
}

}  // namespace sc
