#include "scbcast/http/metrics.hpp"

#include <algorithm>

#include "libcomm/proto/state_names.hpp"
#include "scbcast/http/exposition.hpp"

namespace sc {
namespace {

constexpr std::array kJobStates{pb::QUEUED, pb::RUNNING, pb::PAUSED,   pb::STOPPING,
                                pb::DONE,   pb::FAILED,  pb::CANCELLED};

// An empty Value leaves the series out, because an unknown value must not look like 0.
using Value = std::optional<double>;

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

template <typename Number>
Value if_known(bool known, Number value) {
  return known ? Value(static_cast<double>(value)) : std::nullopt;
}

void write_watchers(Exposition& out, const pb::Watchers& watchers) {
  out.gauge("watcher_state", "1 for the state that the watcher is in, and 0 for the others.");
  for (const auto& watcher : watchers.all()) {
    for (const auto state : {pb::WatcherView::LEADER, pb::WatcherView::STANDBY, pb::WatcherView::LOST}) {
      out.sample(watcher.state() == state, {{"watcher", watcher.name()}, {"state", name_of(state)}});
    }
  }
  out.gauge("watcher_healthy", "0 if the watcher is lost, or has trouble with its store or its config.");
  for (const auto& watcher : watchers.all()) {
    out.sample(watcher.state() != pb::WatcherView::LOST && watcher.trouble().empty(),
               {{"watcher", watcher.name()}});
  }
  out.gauge("watchers_at_risk", "1 if so many watchers have failed that one more would be too many.")
      .sample(!watchers.warning().empty());
}

template <typename Read>
void for_nodes(Exposition& out, const pb::Status& status, Read read) {
  for (const auto& node : status.nodes()) {
    if (const Value value = read(node)) out.sample(*value, {{"node", node.name()}});
  }
}

void write_nodes(Exposition& out, const pb::Status& status) {
  out.gauge("nodes", "Nodes in each state.");
  for (const auto state : kNodeStates) {
    out.sample(std::ranges::count(status.nodes(), state, &pb::NodeView::state), {{"state", name_of(state)}});
  }
  out.gauge("node_state", "1 for the state that the node is in, and 0 for the others.");
  for (const auto& node : status.nodes()) {
    for (const auto state : kNodeStates) {
      out.sample(node.state() == state, {{"node", node.name()}, {"state", name_of(state)}});
    }
  }
  for_nodes(out.gauge("node_drained", "1 if the node is drained."), status,
            [](const auto& node) { return node.has_drained(); });
  for_nodes(out.gauge("node_slots", "Ranks that fit on the node."), status,
            [](const auto& node) { return if_known(node.slots() > 0, node.slots()); });
  for_nodes(out.gauge("node_slots_used", "Slots that jobs hold."), status,
            [](const auto& node) { return node.slots_used(); });
  for_nodes(out.gauge("node_heartbeat_delay_seconds", "A heartbeat's round trip on the node's best path."),
            status, [](const auto& node) {
              return if_known(node.heartbeat_delay() > 0, seconds(Duration(node.heartbeat_delay())));
            });
  for_nodes(out.gauge("node_load1", "The node's load average over a minute."), status,
            [](const auto& node) { return if_known(node.vitals().memory_total() > 0, node.vitals().load()); });
  for_nodes(out.gauge("node_memory_available_bytes", "The node's MemAvailable."), status, [](const auto& node) {
    return if_known(node.vitals().memory_total() > 0, node.vitals().memory_available());
  });
  for_nodes(out.gauge("node_memory_total_bytes", "The node's MemTotal."), status, [](const auto& node) {
    return if_known(node.vitals().memory_total() > 0, node.vitals().memory_total());
  });
}

template <typename Read>
void for_ports(Exposition& out, const pb::Status& status, Read read) {
  for (const auto& node : status.nodes()) {
    for (const auto& port : node.ports()) {
      const Value value = read(port);
      if (value && port.state() != "unknown")
        out.sample(*value, {{"node", node.name()}, {"port", port.name()}});
    }
  }
}

void write_links(Exposition& out, const pb::Status& status) {
  out.gauge("node_paths", "The node's paths to the watcher.");
  for (const auto& node : status.nodes()) {
    const auto up = std::ranges::count_if(node.paths(), &pb::PathView::up);
    out.sample(up, {{"node", node.name()}, {"state", "up"}});
    out.sample(node.paths_size() - up, {{"node", node.name()}, {"state", "down"}});
  }
  for_ports(out.gauge("link_up", "1 if the port is active."), status,
            [](const auto& port) { return port.state() == "active"; });
  for_ports(out.gauge("link_stable", "1 if the port has been active and quiet for links.stable_for."), status,
            [](const auto& port) { return port.stable(); });
  for_ports(out.gauge("link_needed", "1 if jobs wait for the port."), status,
            [](const auto& port) { return port.needed(); });
  for_ports(out.gauge("link_rate_bytes_per_second", "The port's rate."), status,
            [](const auto& port) { return if_known(port.rate_mbps() > 0, port.rate_mbps() * 1e6 / 8); });
}

template <typename Read>
void for_gpus(Exposition& out, const pb::Status& status, Read read) {
  for (const auto& node : status.nodes()) {
    for (const auto& gpu : node.vitals().gpus()) {
      if (const Value value = read(gpu)) out.sample(*value, {{"node", node.name()}, {"gpu", gpu.id()}});
    }
  }
}

void write_gpus(Exposition& out, const pb::Status& status) {
  for_gpus(out.gauge("gpu_held", "1 if a job has been given the GPU."), status,
           [](const auto& gpu) { return gpu.job() != 0; });
  for_gpus(out.gauge("gpu_use_ratio", "The share of time for which the GPU was busy."), status,
           [](const auto& gpu) { return if_known(gpu.has_use_percent(), gpu.use_percent() / 100.0); });
  for_gpus(out.gauge("gpu_memory_used_bytes", "The GPU's memory in use."), status,
           [](const auto& gpu) { return if_known(gpu.has_memory_used(), gpu.memory_used()); });
  for_gpus(out.gauge("gpu_memory_total_bytes", "The GPU's memory."), status,
           [](const auto& gpu) { return if_known(gpu.has_memory_total(), gpu.memory_total()); });
  for_gpus(out.gauge("gpu_temperature_celsius", "The GPU's temperature."), status,
           [](const auto& gpu) { return if_known(gpu.has_celsius(), gpu.celsius()); });
  out.gauge("gpu_throttled", "1 for the reason that holds the GPU's clocks down, and 0 for the others.");
  for (const auto& node : status.nodes()) {
    for (const auto& gpu : node.vitals().gpus()) {
      if (!gpu.has_throttle()) continue;
      for (const char* reason : {"heat", "power", "hardware"})
        out.sample(gpu.throttle() == reason, {{"node", node.name()}, {"gpu", gpu.id()}, {"reason", reason}});
    }
  }
}

using Jobs = std::vector<const pb::JobView*>;

// Returns the jobs that get series of their own. One that has never started gets none, because a long queue
// would crowd out the jobs that run.
Jobs jobs_with_series(const pb::Status& status) {
  Jobs jobs;
  for (const auto& job : status.jobs()) {
    if (!job.attempts().empty()) jobs.push_back(&job);
  }
  std::ranges::sort(jobs, std::greater(),
                    [](const pb::JobView* job) { return std::pair(!has_ended(job->state()), job->id()); });
  jobs.resize(std::min(jobs.size(), kJobsInMetrics));
  return jobs;
}

Value running_ratio(const pb::JobView& job, std::int64_t now_unix_ms) {
  const std::int64_t end = has_ended(job.state()) ? job.ended_unix_ms() : now_unix_ms;
  const Duration wall = from_unix_ms(end) - from_unix_ms(job.first_started_unix_ms());
  if (job.first_started_unix_ms() == 0 || wall <= 0s) return {};
  return std::min(seconds(Duration(job.run_time())) / seconds(wall), 1.0);
}

Value gives_way(const pb::JobView& job) {
  const auto stopped =
      std::ranges::find_if(job.attempts().rbegin(), job.attempts().rend(),
                           [](const pb::Attempt& attempt) { return !attempt.ending().empty(); });
  return job.share() || (stopped != job.attempts().rend() && stopped->ending() == "preempted") ? 1 : 0;
}

Value last_recovery(const pb::JobView& job) {
  for (int index = job.attempts_size() - 1; index > 0; --index) {
    if (const Value time = recovery_seconds(job.attempts(index - 1), job.attempts(index))) return time;
  }
  return {};
}

// Writes a sample for each job. The label is "job_id", because Prometheus sets "job" itself.
template <typename Read>
void for_jobs(Exposition& out, const Jobs& jobs, Read read) {
  for (const pb::JobView* job : jobs) {
    if (const Value value = read(*job)) out.sample(*value, {{"job_id", std::to_string(job->id())}});
  }
}

void write_jobs(Exposition& out, const pb::Status& status) {
  out.gauge("jobs", "Jobs in each state, with the last 100 that ended.");
  for (const auto state : kJobStates) {
    out.sample(std::ranges::count(status.jobs(), state, &pb::JobView::state), {{"state", name_of(state)}});
  }
  const Jobs jobs = jobs_with_series(status);
  out.gauge("job_info", "Always 1.");
  for (const pb::JobView* job : jobs) {
    out.sample(1, {{"job_id", std::to_string(job->id())},
                   {"name", job->name()},
                   {"user", job->user()},
                   {"state", name_of(job->state())}});
  }
  for_jobs(out.counter("job_restarts_total", "The job's attempts after its first."), jobs,
           [](const auto& job) { return job.attempts().rbegin()->number() - 1; });
  for_jobs(out.counter("job_preemptions_total", "How often the job was stopped for one of a higher priority."),
           jobs, [](const auto& job) { return job.preemptions(); });
  for_jobs(out.counter("job_running_seconds_total", "How long the job has run, without pauses and waits."),
           jobs, [](const auto& job) { return seconds(Duration(job.run_time())); });
  for_jobs(out.gauge("job_running_ratio", "The share of wall time that the job has run since its first start."),
           jobs, [&](const auto& job) { return running_ratio(job, status.unix_ms()); });
  for_jobs(
      out.gauge("job_gives_way", "1 if the job takes turns with others, or its last stop was a preemption."),
      jobs, gives_way);
  for_jobs(out.gauge("job_last_recovery_seconds", "From the job's last fault until its ranks ran again."), jobs,
           last_recovery);
}

void write_counters(Exposition& out, const ClusterCounters& counters) {
  out.counter("events_total", "Events of each type since scbcast started.");
  for (const auto& [type, count] : counters.events()) out.sample(count, {{"type", type}});
  const RecoveryHistogram& recoveries = counters.recoveries();
  out.histogram("recovery_seconds", "From a fault until every rank of the next attempt ran.");
  for (std::size_t index = 0; index < RecoveryHistogram::kBounds.size(); ++index) {
    out.sample(recoveries.at_most[index], {{"le", fmt::format("{}", RecoveryHistogram::kBounds[index])}},
               "_bucket");
  }
  out.sample(recoveries.count, {{"le", "+Inf"}}, "_bucket");
  out.sample(recoveries.sum, {}, "_sum");
  out.sample(recoveries.count, {}, "_count");
}

}  // namespace

std::string cluster_metrics(const pb::Status& status, const ClusterCounters& counters) {
  Exposition out;
  write_watchers(out, status.watchers());
  write_nodes(out, status);
  write_links(out, status);
  write_gpus(out, status);
  write_jobs(out, status);
  write_counters(out, counters);
  return out.take();
}

std::string own_metrics(const OwnState& state, const AlertCounters& alerts) {
  Exposition out;
  out.gauge("stale", "1 if the watcher is away, so that the cluster's metrics are old.").sample(state.stale);
  out.gauge("snapshot_age_seconds", "Since the watcher last gave its status, or scbcast started.")
      .sample(seconds(state.snapshot_age));
  out.counter("bcast_snapshots_total", "Times that the watcher gave its status.").sample(state.snapshots);
  out.gauge("bcast_connections", "Open connections.").sample(state.clients.connections);
  out.gauge("bcast_subscribers", "Connections that follow the events.").sample(state.clients.subscribers);
  out.gauge("bcast_waiting_bytes", "Buffers that wait for slow clients.").sample(state.clients.waiting_bytes);
  out.counter("bcast_refusals_total", "Clients that were turned away or disconnected at a limit.");
  for (std::size_t index = 0; index < kRefusalNames.size(); ++index) {
    out.sample(state.clients.refusals[index], {{"reason", kRefusalNames[index]}});
  }
  out.counter("notify_runs_total", "Runs of notify_command.").sample(alerts.runs.load());
  out.counter("notify_failures_total", "Runs of notify_command that failed.").sample(alerts.failures.load());
  out.counter("notify_held_back_total", "Events that notify_command was only given a count of.")
      .sample(alerts.held_back.load());
  return out.take();
}

}  // namespace sc
