#include "scwatch/core/fitness.hpp"

#include "libbase/text/hostlist.hpp"

namespace sc {

std::string_view kind_of_illness(std::string_view report) { return report.substr(0, report.find(':')); }

void take_fitness(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  node.vitals = beat.vitals();
  if (std::exchange(node.health_unchecked, beat.health_unchecked()) != beat.health_unchecked())
    cluster.changed = true;
  const std::string report = printable(beat.ill_health(), 1000);
  const std::string known(kind_of_illness(node.record.ill_health()));
  if (beat.health_unchecked() || kind_of_illness(report) == known) return;
  node.record.set_ill_health(report);
  if (report.empty()) {
    cluster.add_event("node.up", Level::kInfo, node.name(),
                      fmt::format("{} is well again (before, {})", node.name(), known));
  } else {
    cluster.add_event("node.unhealthy", Level::kWarning, node.name(),
                      fmt::format("{} takes no new work: {}", node.name(), node.record.ill_health()));
  }
  cluster.save(node);
}

std::uint64_t min_free_memory(const Cluster& cluster, const Job& job) {
  return job.spec.has_min_free_memory() ? job.spec.min_free_memory() : cluster.config.watch.min_free_memory;
}

std::optional<std::string> await_memory(Cluster& cluster, Job& job, const std::vector<Node*>& members) {
  const std::uint64_t least = min_free_memory(cluster, job);
  Words short_of_memory;
  for (const Node* node : members) {
    if (node->vitals.memory_total() > 0 && node->vitals.memory_available() < least)
      short_of_memory.push_back(node->name());
  }
  if (!job.has_run() || short_of_memory.empty()) return {};
  const Duration limit = cluster.config.watch.memory_deadline;
  job.memory_wait_ends = std::min(job.memory_wait_ends, cluster.now.time + limit);
  if (cluster.is_due(job.memory_wait_ends)) return {};
  // Heartbeats bring new readings without waking the core.
  cluster.is_due(cluster.now.time + cluster.config.watch.heartbeat);
  return fmt::format("it needs {} of free memory on {}, and waits up to {} for that", format_size(least),
                     fold_hostlist(short_of_memory), format_duration(limit));
}

}  // namespace sc
