#include "scwatch/core/heartbeats.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/exit_codes.hpp"
#include "scwatch/core/answers.hpp"
#include "scwatch/core/fitness.hpp"
#include "scwatch/core/hangs.hpp"
#include "scwatch/core/history.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/links.hpp"
#include "scwatch/core/liveness.hpp"
#include "scwatch/core/run_time.hpp"
#include "scwatch/core/start_barrier.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxPaths = 32;
constexpr int kKeptStuckAttempts = 16;

// Why this daemon may not hold the name; empty if it may. One with the same life holds the same state folder's
// lock, which proves its predecessor dead. Any other waits until that predecessor is fenced.
std::string claim_refusal(const Cluster& cluster, const Node* node, const std::string& name,
                          const pb::Heartbeat& beat) {
  if (node == nullptr || !node->configured) {
    return fmt::format("the watcher's config has no node {}; add it there and send scwatch SIGHUP",
                       printable(name));
  }
  const bool taken = !node->boot_id.empty() && node->boot_id != beat.boot_id() &&
                     cluster.now.time < node->stamp_heard + cluster.config.watch.timeout;
  if (!taken) return {};
  return fmt::format("another scored, on host {}, holds the name {}; stop one, or give it another --name",
                     printable(node->record.host_name()), name);
}

void refuse(Cluster& cluster, PeerId id, const std::string& name, const pb::Heartbeat& beat,
            const std::string& why) {
  Peer& peer = cluster.peers.at(id);
  peer.has_claim = false;
  if (!std::exchange(peer.refused, true)) {
    cluster.log(Level::kError, printable(name), fmt::format("refused the scored at {}: {}", peer.address, why));
  }
  pb::ToNode message;
  message.mutable_answer()->set_echo(beat.stamp());
  message.mutable_answer()->set_daemon_id(beat.daemon_id());
  message.mutable_answer()->set_run(cluster.run);
  message.mutable_answer()->set_refusal(why);
  cluster.effects.emplace_back(watch_effect::SendToNodes{{id}, std::move(message)});
}

void take_daemon(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  if (node.health.state() == NodeHealth::State::kUp)
    cluster.log(Level::kInfo, node.name(), "its scored has restarted");
  if (node.boot_id != beat.boot_id()) node.clock_lead.reset();
  node.boot_id = beat.boot_id();
  node.daemon_id = beat.daemon_id();
  node.paths.clear();
  node.clock_offset.reset();
  // A cluster restart that this watcher took over midway learns only now which daemon is to restart.
  const auto awaited = cluster.stop_progress.old_daemon_ids.find(node.name());
  if (awaited != cluster.stop_progress.old_daemon_ids.end() && awaited->second == 0)
    awaited->second = beat.daemon_id();
  node.record.set_cpus(beat.cpus());
  node.record.set_has_cgroups(beat.has_cgroups());
  node.record.set_host_name(beat.host_name());
  cluster.save(node);
}

NodePath* take_path(Cluster& cluster, Node& node, PeerId peer, const pb::Heartbeat& beat) {
  const std::string& transport = cluster.peers.at(peer).transport;
  const std::string label = fmt::format("{} over {}", beat.path(), transport);
  if (node.paths.size() >= kMaxPaths && !node.paths.contains(label)) return nullptr;
  NodePath& path = node.paths[label];
  if (path.peer != peer) {
    // Connections are numbered as they come, and the node has given up on the older one.
    if (path.peer > peer) return nullptr;
    if (path.peer)
      cluster.effects.emplace_back(watch_effect::Disconnect{*path.peer, "the node has reconnected"});
    path.peer = peer;
    path.transport = transport;
    path.address = beat.path();
    path.launches_sent.clear();
  }
  path.device = beat.device();
  path.round_trip = Duration(beat.round_trip());
  mark_path_heard(cluster, node, label, path);
  return &path;
}

void take_refusal(Cluster& cluster, Node& node, const std::string& refusal) {
  if (std::exchange(node.refusal, refusal) == refusal) return;
  cluster.changed = true;
  if (refusal.empty()) return cluster.log(Level::kInfo, node.name(), "it obeys this watcher again");
  cluster.add_event("node.quarantined", Level::kError, node.name(),
                    fmt::format("{} refuses to obey: {}", node.name(), refusal));
}

void quarantine(Cluster& cluster, Node& node, const pb::AttemptReport& report) {
  auto& known = *node.record.mutable_stuck_attempts();
  if (std::ranges::find(known, report.attempt_id()) != known.end()) return;
  if (known.size() == kKeptStuckAttempts) known.erase(known.begin());
  known.Add(report.attempt_id());
  node.record.set_quarantine(fmt::format("SIGKILL did not end {}", report.survivors()));
  cluster.save(node);
  cluster.add_event("node.quarantined", Level::kError, node.name(),
                    fmt::format("{0} is quarantined: {1}. Free it or reboot, then run `score undrain {0}`",
                                node.name(), node.record.quarantine()));
}

// The attempt may be long over, as on a node that was cut off.
void take_cleanup_failures(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  const std::vector<AttemptId> known = std::exchange(node.failed_cleanups, {});
  for (const auto& report : beat.attempts()) {
    if (report.cleanup_failure().empty()) continue;
    const AttemptId attempt = node.failed_cleanups.emplace_back(AttemptId{report.attempt_id()});
    if (std::ranges::find(known, attempt) != known.end()) continue;
    pb::Event& event =
        cluster.add_event("job.cleanup_failed", Level::kWarning, node.name(), report.cleanup_failure());
    if (const auto listed = node.list.find(attempt); listed != node.list.end())
      event.set_job(listed->second.assignment.job_id());
  }
}

void take_report(Cluster& cluster, Job& job, int position, const pb::Heartbeat& beat,
                 const pb::AttemptReport* report) {
  pb::PlanRow& share = *job.attempt().mutable_plan(position);
  ShareWatch& watch = job.watch(position);
  // An empty report from before the stop says nothing: the node may have started the attempt since.
  watch.knows_of_stop = job.state() == pb::STOPPING && beat.store_id() == cluster.record.store_id() &&
                        beat.applied_version() >= job.record.stop().version();
  const bool ended = report != nullptr && report->phase() == pb::AttemptReport::ENDED;
  const bool started = report != nullptr && report->phase() != pb::AttemptReport::STARTING;
  const bool gone = report == nullptr ? watch.knows_of_stop : ended && report->survivors().empty();

  take_run_time(cluster, job, position, beat);
  if (!share.started()) check_start_barrier(cluster, job, position, beat, report);
  if (report != nullptr && report->has_failure() && !std::exchange(watch.failure_seen, true)) {
    // Its age is measured on the node's clock alone.
    on_rank_failure(cluster, job, share.node(), report->failure(),
                    cluster.now.time - Duration(beat.stamp() - report->failure().stamp()));
  }
  if (report != nullptr) take_progress(cluster, job, position, *report);
  if (report == nullptr && share.started() && !share.gone() && job.state() != pb::STOPPING) {
    stop_job(
        cluster, job,
        make_node_stop(cluster, cluster.node(share.node()), share.node() + " no longer knows of its ranks"));
  }
  watch.tidying = report != nullptr && report->phase() == pb::AttemptReport::KILLING;
  // While it tidies up after its end, a keeper already reports its final count.
  const bool waits =
      report != nullptr && report->phase() < pb::AttemptReport::STOPPING && report->rounds_joined() > 0;
  const auto slow_round = waits ? std::optional(report->rounds_joined() - 1) : std::nullopt;
  cluster.changed = std::exchange(watch.slow_round, slow_round) != slow_round || cluster.changed;
  if (ended && !watch.rounds_joined) {
    watch.rounds_joined = report->rounds_joined();
    watch.stuck = !gone;
    job.last_node_ended = job.run_clock.elapsed(cluster.now.time);
    cluster.changed = true;
  }
  if ((started && !share.started()) || (gone && !share.gone())) {
    share.set_started(share.started() || started);
    share.set_gone(share.gone() || gone);
    note_share_change(cluster, job);
    cluster.save_later(job);
    cluster.changed = cluster.changed || gone;
  }
}

void take_reports(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  take_cleanup_failures(cluster, node, beat);
  std::map<AttemptId, const pb::AttemptReport*> reports;
  for (const auto& report : beat.attempts()) {
    reports[AttemptId{report.attempt_id()}] = &report;
    if (!report.survivors().empty()) quarantine(cluster, node, report);
  }
  for (const auto& [attempt, listed] : node.list) {
    Job* job = cluster.find_job(JobId{listed.assignment.job_id()});
    // Another life of the node cannot speak for the ranks of this one.
    if (job == nullptr || !job->is_on(attempt) || listed.assignment.boot_id() != node.boot_id) continue;
    take_report(cluster, *job, listed.position, beat, reports[attempt]);
  }
}

// The quickest heartbeat gives the best estimate. Clocks drift, so an old one gives way to any.
void take_clock(const Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  constexpr Duration kKeptEstimate = 10s;
  if (!node.clock_lead || is_timely(cluster, beat))
    node.clock_lead = from_stamp(beat.stamp()) - cluster.now.time;
  const Duration offset = cluster.now.time - from_stamp(beat.stamp()) - Duration(beat.round_trip()) / 2;
  if (node.clock_offset && offset > *node.clock_offset &&
      cluster.now.time < node.clock_estimated + kKeptEstimate)
    return;
  node.clock_offset = offset;
  node.clock_estimated = cluster.now.time;
}

void take_presence(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  const bool leaving = beat.presence() != pb::Heartbeat::STAYING;
  cluster.changed = std::exchange(node.leaving, leaving) != leaving || cluster.changed;
  if (beat.presence() == pb::Heartbeat::LEFT) return mark_left(cluster, node);
  cluster.changed = cluster.changed || node.health.is_suspect();
  node.health.on_heartbeat(cluster.now.time);
  const bool closes_round_trip = is_timely(cluster, beat) && beat.seen_stamp() > node.seen_stamp;
  if (!closes_round_trip) return;
  node.seen_stamp = beat.seen_stamp();
  if (node.fence_ended && from_stamp(node.seen_stamp) > *node.fence_ended) {
    node.fence_ended.reset();
    cluster.changed = true;
  }
  mark_alive(cluster, node);
}

}  // namespace

void on_heartbeat(Cluster& cluster, PeerId peer, const std::string& name, const pb::Heartbeat& beat) {
  Node* const claimed = cluster.find_node(name);
  if (const auto why = claim_refusal(cluster, claimed, name, beat); !why.empty()) {
    return refuse(cluster, peer, name, beat, why);
  }
  Node& node = *claimed;
  const bool is_fresh = beat.boot_id() != node.boot_id || beat.stamp() > node.stamp;
  if (beat.boot_id() != node.boot_id || beat.daemon_id() != node.daemon_id) {
    if (!is_fresh) return;
    take_daemon(cluster, node, beat);
  }
  cluster.peers.at(peer).has_claim = true;
  NodePath* path = take_path(cluster, node, peer, beat);
  if (is_fresh) {
    node.stamp = beat.stamp();
    node.stamp_heard = cluster.now.time;
    // Until it has heard this watcher, its refusal is of the last one.
    if (beat.seen_run() == cluster.run) take_refusal(cluster, node, beat.refusal());
    take_ports(cluster, node, beat);
    take_fitness(cluster, node, beat);
    take_clock(cluster, node, beat);
    if (node.refusal.empty()) take_reports(cluster, node, beat);
    take_presence(cluster, node, beat);
  }
  if (path != nullptr) send_answer(cluster, node, *path);
}

void on_contribution(Cluster& cluster, PeerId peer, const std::string& name, const pb::Exchange& contribution) {
  if (!cluster.peers.at(peer).has_claim || contribution.parts_size() != 1) return;
  const AttemptId attempt{contribution.attempt_id()};
  const auto& list = cluster.node(name).list;
  const auto listed = list.find(attempt);
  Job* job = listed == list.end() ? nullptr : cluster.find_job(JobId{listed->second.assignment.job_id()});
  if (job == nullptr || !job->is_on(attempt)) return;
  // Ranks that were told to stop still need their barriers, to save their work and finalize.
  const bool stopping = job->state() == pb::STOPPING;
  if (stopping && contribution.round() == 0) return;

  const auto outcome = job->gather.add(contribution.round(), static_cast<std::size_t>(listed->second.position),
                                       contribution.parts(0));
  if (outcome == Gather::Outcome::kTooLarge) {
    if (stopping) return;
    const auto why =
        fmt::format("its MPI start-up data is over the limit of {}", format_size(Gather::kMaxBytes));
    return stop_job(cluster, *job, make_stop(pb::Stop::CANNOT_START, kExitRuntime, why));
  }
  if (outcome == Gather::Outcome::kWaiting) {
    // It may be waiting for a node whose ranks have ended.
    cluster.changed = cluster.changed || std::ranges::any_of(job->attempt().plan(), &pb::PlanRow::gone);
    return;
  }
  pb::ToNode message;
  message.mutable_exchange()->set_attempt_id(raw(attempt));
  job->gather.fill(contribution.round(), *message.mutable_exchange());
  std::vector<PeerId> receivers{peer};
  if (outcome == Gather::Outcome::kJustCompleted) {
    receivers.clear();
    for (const auto& share : job->attempt().plan()) {
      for (const auto& path : cluster.node(share.node()).paths | std::views::values) {
        if (path.peer) receivers.push_back(*path.peer);
      }
    }
  }
  cluster.effects.emplace_back(watch_effect::SendToNodes{std::move(receivers), std::move(message)});
}

void on_node_disconnected(Cluster& cluster, PeerId peer, const std::string& name, bool by_its_host) {
  Node* node = cluster.find_node(name);
  if (node == nullptr) return;
  bool was_a_path = false;
  bool has_other = false;
  for (auto& path : node->paths | std::views::values) {
    was_a_path = was_a_path || path.peer == peer;
    if (path.peer == peer) path.peer.reset();
    has_other = has_other || (path.peer && cluster.now.time - path.heard < cluster.config.watch.timeout / 2);
  }
  if (was_a_path && cluster.now.time < node->exit_awaited_until) {
    node->exit_awaited_until = {};
    cluster.changed = true;
  }
  if (was_a_path && by_its_host && !has_other) node->health.on_connection_closed_by_host();
}

}  // namespace sc
