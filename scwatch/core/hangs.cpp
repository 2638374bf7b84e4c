#include "scwatch/core/hangs.hpp"

#include "libbase/exit_codes.hpp"
#include "scwatch/core/history.hpp"
#include "scwatch/core/job_stop.hpp"

namespace sc {
namespace {

struct JobProgress {
  bool seen = false;
  bool overdue = true;
  bool startup_overdue = true;
  bool has_watchdog = false;
  bool is_current = true;
  std::string silent_rank;
  std::string silent_node;
};

JobProgress combine(Cluster& cluster, Job& job) {
  JobProgress all;
  for (int position = 0; position < job.attempt().plan_size(); ++position) {
    const pb::PlanRow& share = job.attempt().plan(position);
    const pb::Progress& one = job.watch(position).progress;
    all.seen = all.seen || one.seen();
    all.has_watchdog = all.has_watchdog || one.has_watchdog();
    if (share.gone() || job.watch(position).stuck) continue;
    all.overdue = all.overdue && one.overdue();
    all.startup_overdue = all.startup_overdue && one.startup_overdue();
    all.is_current = all.is_current && !cluster.node(share.node()).health.is_suspect();
    if (!all.silent_rank.empty()) continue;
    all.silent_rank = one.silent_rank();
    all.silent_node = share.node();
  }
  return all;
}

std::string describe_missing_progress(Job& job) {
  Words signs;
  if (!job.spec.progress_regex().empty()) {
    signs.push_back(fmt::format(R"(no line matched "{}")", printable(job.spec.progress_regex(), 200)));
  }
  if (!job.spec.probe().empty()) {
    const std::string& failure = job.watch(0).progress.probe_failure();
    signs.push_back(failure.empty() ? "the probe gave no answer" : "the probe " + failure);
  }
  if (!signs.empty()) return join(signs, ", and ");
  return job.spec.must_notify() ? "no rank sent a message" : "no rank wrote any output";
}

// The hang began with the last progress.
pb::Stop hang_stop(const Cluster& cluster, const Job& job, Duration silence, std::string text,
                   const std::string& node = {}) {
  pb::Stop stop = make_stop(pb::Stop::HUNG, kExitTimeLimit, std::move(text));
  pb::Fault& fault = *stop.mutable_fault() = fault_at(cluster, cluster.now.time - silence, node);
  fault.set_unix_ms(std::max(fault.unix_ms(), job.attempt().started_unix_ms()));
  return stop;
}

}  // namespace

void take_progress(Cluster& cluster, Job& job, int position, const pb::AttemptReport& report) {
  ShareWatch& watch = job.watch(position);
  if (!same_message(watch.progress, report.progress())) {
    watch.progress = report.progress();
    cluster.changed = true;
  }
  const bool hung = job.state() == pb::STOPPING && job.record.stop().why() == pb::Stop::HUNG;
  if (!hung || report.rank_states().empty() || std::exchange(watch.states_seen, true)) return;
  const std::string& node = job.attempt().plan(position).node();
  cluster
      .add_event("job.hung", Level::kWarning, node,
                 fmt::format("job {} on {}, before the stop: {}", raw(job.id()), node, report.rank_states()))
      .set_job(raw(job.id()));
}

std::optional<pb::Stop> find_hang(Cluster& cluster, Job& job) {
  if (!watches_progress(job.spec) || job.state() != pb::RUNNING) return {};
  const JobProgress all = combine(cluster, job);
  const bool has_silent_rank = all.has_watchdog && !all.silent_rank.empty();
  if (!has_silent_rank && !(all.seen ? all.overdue : all.startup_overdue)) return {};
  // A node that is going silent may have news that has not arrived, or be the real cause.
  if (!all.is_current) {
    cluster.is_due(cluster.now.time + cluster.config.watch.heartbeat);
    return {};
  }
  const Duration limit(all.seen ? job.spec.hang_timeout() : startup_limit(job.spec));
  if (has_silent_rank) return hang_stop(cluster, job, limit, "it hung: " + all.silent_rank, all.silent_node);
  if (!all.seen) {
    return hang_stop(cluster, job, limit,
                     fmt::format("it hung in start-up, with no progress in its first {}: {}; a slow starter "
                                 "needs a longer --startup-timeout",
                                 format_duration(limit), describe_missing_progress(job)));
  }
  // A node that has finished may have been the one that showed the progress.
  if (job.last_node_ended && !cluster.is_due(job.run_clock.reaches(*job.last_node_ended + limit))) return {};
  return hang_stop(cluster, job, limit,
                   fmt::format("it hung, with no progress for {}: {}", format_duration(limit),
                               describe_missing_progress(job)));
}

}  // namespace sc
