#include "scwatch/core/answers.hpp"

#include <algorithm>
#include <ranges>

#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/cluster_stop.hpp"
#include "scwatch/core/launch.hpp"

namespace sc {
namespace {

// Launches wait while a connection has this much unsent, which keeps its queue well within its limit.
constexpr std::size_t kLaunchBacklog = kMaxFrameBytes / 4;

pb::Wanted wanted_for(const pb::JobRecord& record) {
  if (record.view().state() == pb::STOPPING)
    return record.stop().without_grace() ? pb::WANT_KILL : pb::WANT_STOP;
  return record.view().state() == pb::PAUSED ? pb::WANT_PAUSE : pb::WANT_RUN;
}

// The list is the committed one, but a grant follows what has been decided: once the watcher has chosen to
// start the next attempt, the last one gets no more time, however long that choice takes to reach the disk.
void add_assignment(Cluster& cluster, const Node& node, const Listed& listed, pb::Answer& answer) {
  pb::Assignment& assignment = *answer.add_assignments();
  assignment = listed.assignment;
  const AttemptId attempt{assignment.attempt_id()};
  Job* job = cluster.find_job(JobId{assignment.job_id()});
  if (job == nullptr || !job->is_on(attempt) || assignment.boot_id() != node.boot_id) return;
  ShareWatch& watch = job->watch(listed.position);
  if (node.health.is_watched() && !node.is_quarantined() && !watch.stuck) {
    assignment.set_granted(true);
    // The stamp that the lease runs from was taken before we heard it.
    watch.fenced_at = std::max(watch.fenced_at, node.stamp_heard + cluster.config.watch.timeout);
    watch.fenced_by_command = false;
  }
}

// Those that find no room follow a later answer.
void send_launches(Cluster& cluster, const Node& node, PeerId peer, std::set<AttemptId>& sent) {
  for (const auto& [attempt, listed] : node.list) {
    Job* job = cluster.find_job(JobId{listed.assignment.job_id()});
    if (job == nullptr || !job->is_on(attempt) || listed.assignment.boot_id() != node.boot_id) continue;
    const pb::PlanRow& share = job->attempt().plan(listed.position);
    if (share.started() || share.gone() || job->state() == pb::STOPPING || sent.contains(attempt)) continue;
    if (cluster.peers.at(peer).backlog + cluster.launch_bytes[peer] >= kLaunchBacklog) return;
    watch_effect::SendLaunch order{peer, {}, wire_spec(*job)};
    *order.head.mutable_launch() = make_launch(cluster, *job, listed.position);
    cluster.launch_bytes[peer] += order.spec->size();
    cluster.effects.emplace_back(std::move(order));
    sent.insert(attempt);
  }
}

void unlist(Cluster& cluster, const pb::Attempt& attempt, std::set<Node*>& changed) {
  for (const auto& share : attempt.plan()) {
    Node& node = cluster.node(share.node());
    node.list.erase(AttemptId{attempt.id()});
    for (auto& path : node.paths | std::views::values) path.launches_sent.erase(AttemptId{attempt.id()});
    changed.insert(&node);
  }
}

void list(Cluster& cluster, const pb::JobRecord& record, const pb::Attempt& attempt, std::set<Node*>& changed) {
  pb::Assignment assignment;
  assignment.set_attempt_id(attempt.id());
  assignment.set_job_id(record.view().id());
  assignment.set_wanted(wanted_for(record));
  *assignment.mutable_signals() = record.signals();
  for (int position = 0; position < attempt.plan_size(); ++position) {
    assignment.set_boot_id(attempt.plan(position).boot_id());
    Node& node = cluster.node(attempt.plan(position).node());
    Listed& listed = node.list[AttemptId{attempt.id()}];
    if (!same_message(listed.assignment, assignment)) changed.insert(&node);
    listed = {assignment, position};
  }
}

}  // namespace

void update_lists(Cluster& cluster, const pb::Batch& batch) {
  std::set<Node*> changed;
  const auto drop_unless = [&](JobId job, std::uint64_t open_attempt) {
    const auto before = cluster.listed_attempts.find(job);
    if (before == cluster.listed_attempts.end() || before->second.id() == open_attempt) return;
    unlist(cluster, before->second, changed);
    cluster.listed_attempts.erase(before);
  };
  for (const auto& record : batch.jobs()) {
    const pb::JobView& job = record.view();
    const pb::Attempt* open =
        job.state() == pb::QUEUED || has_ended(job.state()) ? nullptr : &*job.attempts().rbegin();
    drop_unless(JobId{job.id()}, open != nullptr ? open->id() : 0);
    if (open == nullptr) continue;
    list(cluster, record, *open, changed);
    cluster.listed_attempts[JobId{job.id()}] = *open;
  }
  for (const auto job : batch.dropped_jobs()) drop_unless(JobId{job}, 0);
  // In the config's order, not that of their addresses in memory, so that a run can be repeated.
  for (Node& node : cluster.nodes) {
    if (changed.contains(&node)) send_answer(cluster, node);
  }
}

void send_answer(Cluster& cluster, Node& node, NodePath& path) {
  if (!path.peer) return;
  const WatchConfig& watch = cluster.config.watch;
  pb::ToNode message;
  pb::Answer& answer = *message.mutable_answer();
  answer.set_echo(node.stamp);
  answer.set_daemon_id(node.daemon_id);
  // No longer than the store would tell a successor to wait for.
  answer.set_lease(lease_for(std::min(watch.timeout, Duration(cluster.committed.timeout()))).count());
  answer.set_run(cluster.run);
  answer.set_stamp(to_stamp(cluster.now.time));
  answer.set_store_id(cluster.record.store_id());
  answer.set_version(cluster.committed.version());
  answer.set_loaded_version(cluster.loaded_version);
  answer.set_heartbeat(watch.heartbeat.count());
  answer.set_timeout(watch.timeout.count());
  // Until it has, the node gets no work.
  const bool must_prove_itself =
      node.health.state() != NodeHealth::State::kUp || node.health.is_suspect() || node.fence_ended;
  answer.set_confirm(must_prove_itself && !node.leaving);
  answer.set_order(order_for(cluster, node));
  for (const Listed& listed : node.list | std::views::values) add_assignment(cluster, node, listed, answer);
  cluster.effects.emplace_back(watch_effect::SendToNodes{{*path.peer}, std::move(message)});
  send_launches(cluster, node, *path.peer, path.launches_sent);
}

void send_answer(Cluster& cluster, Node& node) {
  for (auto& path : node.paths | std::views::values) send_answer(cluster, node, path);
}

}  // namespace sc
