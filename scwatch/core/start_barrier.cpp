#include "scwatch/core/start_barrier.hpp"

#include <ranges>

#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/liveness.hpp"

namespace sc {
namespace {

// The launch may be on its way. A transfer that stops closes its channel, so this cannot last for ever.
bool is_receiving(const Cluster& cluster, const Node& node) {
  return std::ranges::any_of(node.paths | std::views::values, [&](const NodePath& path) {
    return path.peer && path.up && cluster.peers.at(*path.peer).backlog > 0;
  });
}

bool has_joined(const Job& job, int position, const pb::AttemptReport& report) {
  return report.phase() != pb::AttemptReport::STARTING || report.rounds_joined() > 0 ||
         job.gather.has(0, static_cast<std::size_t>(position));
}

// A node starts nothing until the ranks that it gave up are dead, which may take the whole kill_timeout.
Duration barrier_limit(const Cluster& cluster, const Job& job) {
  const WatchConfig& watch = cluster.config.watch;
  return std::max(watch.timeout + watch.kill_timeout + patience_of(cluster, job),
                  Duration(job.spec.startup_timeout()));
}

}  // namespace

void check_start_barrier(Cluster& cluster, Job& job, int position, const pb::Heartbeat& beat,
                         const pb::AttemptReport* report) {
  const Node& node = cluster.node(job.attempt().plan(position).node());
  TimePoint& since = job.watch(position).unready_since;
  const bool is_excused = report != nullptr ? has_joined(job, position, *report) : is_receiving(cluster, node);
  // A node may start nothing while it has no answer from us, or while the job is paused. It hears of a resume
  // only once the store has it.
  const bool was_told_to_run = node.list.at(AttemptId{job.attempt().id()}).assignment.wanted() == pb::WANT_RUN;
  if (is_excused || job.state() != pb::RUNNING || !was_told_to_run || !is_timely(cluster, beat)) {
    since = kNever;
    return;
  }
  since = std::min(since, cluster.now.time);
  const Duration limit = barrier_limit(cluster, job);
  if (cluster.now.time < since + limit) return;
  pb::Stop stop = make_node_stop(
      cluster, node,
      fmt::format("{} was not ready to start its ranks within {}; look there for a hung mount or disk, or give "
                  "the job more --patience",
                  node.name(), format_duration(limit)));
  stop.set_failed_node(node.name());
  stop_job(cluster, job, std::move(stop));
}

}  // namespace sc
