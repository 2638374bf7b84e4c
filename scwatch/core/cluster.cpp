#include "scwatch/core/cluster.hpp"

#include <algorithm>
#include <ranges>

namespace sc {

Node* Cluster::find_node(std::string_view name) {
  const auto found = nodes_by_name.find(name);
  return found == nodes_by_name.end() ? nullptr : found->second;
}

Job* Cluster::find_job(JobId id) {
  const auto found = jobs.find(id);
  return found == jobs.end() ? nullptr : &found->second;
}

Job& Cluster::add_job(Job job) {
  const JobId id = job.id();
  jobs_by_request[job.record.submit_request()] = id;
  spec_bytes += memory_for(job.spec);
  return jobs[id] = std::move(job);
}

void Cluster::retire_job(Job& job) {
  const JobId id = job.id();
  jobs_by_request.erase(job.record.submit_request());
  spec_bytes -= memory_for(job.spec);
  ended_jobs.push_back(std::move(job.record));
  jobs.erase(id);
}

const pb::JobRecord* Cluster::find_record(JobId id) const {
  if (const auto found = jobs.find(id); found != jobs.end()) return &found->second.record;
  for (const auto& ended : std::views::reverse(ended_jobs)) {
    if (JobId{ended.view().id()} == id) return &ended;
  }
  return nullptr;
}

bool Cluster::is_due(TimePoint when) {
  if (now.time >= when) return true;
  wake_at = std::min(wake_at, when);
  return false;
}

void Cluster::save() {
  unsaved.any = true;
  changed = true;
}

void Cluster::save(Job& job) {
  job.record.mutable_view()->set_revision(job.record.view().revision() + 1);
  job.shown.reset();
  unsaved.jobs.insert(job.id());
  save();
}

void Cluster::save(const Node& node) {
  unsaved.nodes.insert(node.name());
  save();
}

void Cluster::save_later(Job& job) {
  job.shown.reset();
  unsaved.jobs.insert(job.id());
  unsaved.save_by = std::min(unsaved.save_by, now.time + 250ms);
}

void Cluster::log(Level level, std::string node, std::string message) {
  effects.emplace_back(LogLine{level, std::move(node), std::move(message)});
}

pb::Event& Cluster::add_event(std::string type, Level level, const std::string& node,
                              const std::string& message) {
  log(level, node, message);
  record.set_last_event(record.last_event() + 1);
  while (!events.empty() && events.front().seq() + kKeptEvents <= record.last_event()) events.pop_front();
  pb::Event& event = events.emplace_back();
  event.set_seq(record.last_event());
  event.set_unix_ms(to_unix_ms(now.wall));
  event.set_type(std::move(type));
  event.set_node(node);
  event.set_message(printable(message));
  save();
  return event;
}

void Cluster::add_job_event(JobId job, std::string type, Level level, const std::string& message) {
  add_event(std::move(type), level, {}, fmt::format("job {} {}", raw(job), message)).set_job(raw(job));
}

void Cluster::forget_old_attempts(JobId job) {
  int restarts = 0;
  const auto oldest_kept = std::ranges::find_if(std::views::reverse(events), [&](const pb::Event& event) {
    return event.job() == raw(job) && event.type() == "job.restarted" && ++restarts == kKeptAttempts;
  });
  if (oldest_kept == events.rend()) return;
  const auto end = std::prev(oldest_kept.base());
  const auto is_dropped = [&](const pb::Event& event) {
    return event.job() == raw(job) && event.type() != "job.started";
  };
  for (const pb::Event& event : std::ranges::subrange(events.begin(), end)) {
    if (is_dropped(event)) unsaved.dropped_events.push_back(event.seq());
  }
  events.erase(std::remove_if(events.begin(), end, is_dropped), end);
}

}  // namespace sc
