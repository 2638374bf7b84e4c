#include "scwatch/core/recovery.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libbase/text/hostlist.hpp"
#include "scwatch/core/hangs.hpp"
#include "scwatch/core/history.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/liveness.hpp"
#include "scwatch/core/scheduler.hpp"

namespace sc {
namespace {

struct Survey {
  std::vector<const Node*> lost;  // and may yet return with their ranks
  Words stuck;
  std::optional<pb::Stop> fatal;
  bool finished = true;
  bool only_tidying = true;  // so the time limit no longer applies
  bool unheard = false;      // a node has yet to tell this watcher how its ranks are doing
};

// A restarted watcher relies on the nodes to repeat their parts of the all-gather. One whose ranks have ended
// cannot, if its scored has restarted too or stays away.
std::optional<pb::Stop> find_lost_part(Cluster& cluster, Job& job) {
  const auto waiter = std::ranges::max_element(job.watches, {}, &ShareWatch::slow_round);
  for (int position = 0; position < job.attempt().plan_size(); ++position) {
    const pb::PlanRow& share = job.attempt().plan(position);
    ShareWatch& watch = job.watch(position);
    const bool is_missed = waiter->slow_round && (share.gone() || watch.stuck) &&
                           job.gather.lacks(*waiter->slow_round, static_cast<std::size_t>(position));
    watch.part_missed_since = is_missed ? std::min(watch.part_missed_since, cluster.now.time) : kNever;
    if (!is_missed ||
        !cluster.is_due(watch.part_missed_since + cluster.config.watch.timeout + patience_of(cluster, job)))
      continue;
    return make_node_stop(
        cluster, cluster.node(share.node()),
        fmt::format("the ranks on {} have ended, and their part of a barrier that others wait "
                    "in was lost when the watcher restarted",
                    share.node()));
  }
  return {};
}

Survey survey(Cluster& cluster, Job& job) {
  Survey found{.fatal = find_lost_part(cluster, job)};
  for (int position = 0; position < job.attempt().plan_size(); ++position) {
    const pb::PlanRow& share = job.attempt().plan(position);
    const ShareWatch& watch = job.watch(position);
    if (watch.rounds_joined && job.gather.latest_round() >= watch.rounds_joined) {
      found.fatal =
          make_stop(pb::Stop::RANK_FAILED, kExitFailure,
                    fmt::format("the ranks on {} exited while others wait for them in MPI", share.node()));
    }
    if (watch.stuck) found.stuck.push_back(share.node());
    if (share.gone() || watch.stuck) continue;
    found.finished = false;
    found.only_tidying = found.only_tidying && watch.tidying;
    const Node& node = cluster.node(share.node());
    found.unheard = found.unheard || node.health.state() == NodeHealth::State::kExpected;
    std::string trouble = why_out_of_reach(node, share);
    if (node.health.is_lost() && trouble == node.record.loss()) {
      found.lost.push_back(&node);
      continue;
    }
    if (trouble.empty() && node.is_quarantined() && job.is_leased()) {
      trouble = fmt::format("{} was quarantined, and so gets no leases", node.name());
    }
    if (!trouble.empty()) found.fatal = make_node_stop(cluster, node, trouble);
  }
  return found;
}

void pause(Cluster& cluster, Job& job, const std::string& why) {
  if (job.state() != pb::PAUSED)
    cluster.add_job_event(job.id(), "job.paused", Level::kWarning, "is paused: " + why);
  set_state(cluster, job, pb::PAUSED, why);
}

void wait_or_move(Cluster& cluster, Job& job, const std::vector<const Node*>& lost) {
  const Node& first =
      **std::ranges::min_element(lost, {}, [](const Node* node) { return node->health.lost_at(); });
  const bool doubted = std::ranges::any_of(lost, [](const Node* node) { return node->record.doubted(); });
  const bool moves_at_once =
      !doubted && !job.spec.has_patience() && job.has_restarts_left() && has_room_to_move(cluster, job);
  const Duration patience = moves_at_once ? 0s : patience_of(cluster, job) * (doubted ? kDoubtFactor : 1);

  Words others;
  for (const Node* node : lost) {
    if (node != &first) others.push_back(node->name());
  }
  const std::string loss =
      first.record.loss() + (others.empty() ? "" : ", as well as " + fold_hostlist(others));
  if (!cluster.is_due(first.health.lost_at() + patience)) {
    note_pause(cluster, job, first);
    return pause(cluster, job,
                 fmt::format("{}; waiting up to {} for its return", loss, format_duration(patience)));
  }
  stop_job(cluster, job,
           make_node_stop(cluster, first,
                          patience == 0s ? loss
                                         : fmt::format("{} and did not return within {}", loss,
                                                       format_duration(patience))));
}

// May destroy the job.
void supervise_running(Cluster& cluster, Job& job) {
  const Survey found = survey(cluster, job);
  const Duration limit(job.spec.time_limit());
  if (const auto interval = job.run_time_interval(); interval && cluster.is_due(job.saved_at + *interval)) {
    job.saved_at = cluster.now.time;
    cluster.save(job);
  }
  if (found.finished) {
    end_job(
        cluster, job, pb::DONE, 0,
        found.stuck.empty() ? "" : "it left a process that cannot be killed on " + fold_hostlist(found.stuck));
  } else if (found.fatal) {
    stop_job(cluster, job, *found.fatal);
  } else if (limit > 0s && !found.unheard && !found.only_tidying &&
             cluster.is_due(job.run_clock.reaches(limit))) {
    stop_job(cluster, job,
             make_stop(pb::Stop::TIME_LIMIT, kExitTimeLimit,
                       "it reached its time limit of " + format_duration(limit)));
  } else if (!found.lost.empty()) {
    wait_or_move(cluster, job, found.lost);
  } else if (job.record.has_paused_by()) {
    pause(cluster, job,
          fmt::format("{} asked; `score resume {}` ends it", job.record.paused_by(), raw(job.id())));
  } else if (job.state() == pb::PAUSED) {
    note_resume(job);
    cluster.add_job_event(job.id(), "job.resumed", Level::kInfo, "resumed, with all its ranks");
    set_state(cluster, job, pb::RUNNING, "");
  } else if (auto hang = find_hang(cluster, job)) {
    stop_job(cluster, job, std::move(*hang));
  }
}

}  // namespace

void supervise_jobs(Cluster& cluster) {
  for (Node& node : cluster.nodes) node.fence_wanted = false;
  const Duration owed = std::exchange(cluster.owed_to_owners, {});
  // Each pass does one thing to a job, which may end it. The caller repeats while anything changes.
  for (auto next = cluster.jobs.begin(); next != cluster.jobs.end();) {
    Job& job = (next++)->second;
    if (job.owner_deadline != kNever) job.owner_deadline += owed;
    if (cluster.is_due(job.owner_deadline)) {
      job.owner_deadline = kNever;
      cluster.changed = true;
      cancel_job(cluster, job, "its `score run` died or lost its connection", false);
    } else if (job.state() == pb::STOPPING) {
      advance_stop(cluster, job);
    } else if (job.is_placed()) {
      supervise_running(cluster, job);
    }
  }
}

}  // namespace sc
