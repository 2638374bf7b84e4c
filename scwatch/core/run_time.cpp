#include "scwatch/core/run_time.hpp"

#include <ranges>

namespace sc {
namespace {

void set_run_time(const Cluster& cluster, Job& job, Duration run_time) {
  job.run_clock = Stopwatch(run_time);
  job.run_clock.set_running(job.state() == pb::RUNNING, cluster.now.time);
}

}  // namespace

void store_run_time(Cluster& cluster, Job& job) {
  // The stored readings are still the best, in case this watcher ends before a node has reported.
  if (job.outage_uncounted && job.is_placed()) return;
  job.record.set_run_time(job.run_clock.elapsed(cluster.now.time).count());
  job.record.clear_node_clocks();
  if (job.state() != pb::RUNNING) return;
  for (const auto& share : job.attempt().plan()) {
    const Node& node = cluster.node(share.node());
    const bool is_known = node.clock_lead && node.boot_id == share.boot_id();
    job.record.add_node_clocks(is_known ? to_stamp(cluster.now.time + *node.clock_lead) : 0);
  }
}

void restore_run_time(const Cluster& cluster, Job& job) {
  job.restored_run_time = Duration(job.record.run_time());
  set_run_time(cluster, job, job.restored_run_time);
  if (job.record.node_clocks_size() != std::ssize(job.watches)) return;
  for (int position = 0; const std::int64_t stamp : job.record.node_clocks()) {
    if (stamp != 0) {
      job.watch(position).counted_until = from_stamp(stamp);
      job.outage_uncounted = true;
    }
    ++position;
  }
}

void take_run_time(Cluster& cluster, Job& job, int position, const pb::Heartbeat& beat) {
  std::optional<TimePoint>& counted_until = job.watch(position).counted_until;
  if (!counted_until) return;
  const auto halted = beat.ran_until().find(job.attempt().id());
  const TimePoint ran_until = from_stamp(halted == beat.ran_until().end() ? beat.stamp() : halted->second);
  const bool has_ranks = std::ranges::any_of(beat.attempts(), [&](const pb::AttemptReport& report) {
    return report.attempt_id() == job.attempt().id() && report.phase() != pb::AttemptReport::STARTING;
  });
  Duration ran_on = has_ranks ? ran_until - *counted_until : 0s;
  // A watcher in between may have thawed the ranks and died before it stored anything.
  if (const auto interval = job.run_time_interval())
    ran_on = std::min(ran_on, *interval + cluster.config.watch.timeout);
  set_run_time(cluster, job, std::max(job.run_clock.elapsed(cluster.now.time), job.restored_run_time + ran_on));
  counted_until.reset();
  job.outage_uncounted = false;
  cluster.save(job);
}

void discount_stall(Cluster& cluster, Duration stall) {
  const Duration frozen = stall - lease_for(cluster.config.watch.timeout);
  if (frozen <= 0s) return;
  for (Job& job : cluster.jobs | std::views::values) {
    if (!job.is_leased() || job.state() != pb::RUNNING) continue;
    set_run_time(cluster, job, std::max<Duration>(job.run_clock.elapsed(cluster.now.time) - frozen, 0s));
    cluster.save(job);
  }
}

}  // namespace sc
