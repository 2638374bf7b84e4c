#include "libcomm/proto/status_json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "libbase/ids.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/role_views.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

using Json = nlohmann::ordered_json;

template <typename Value>
Json or_null(bool present, const Value& value) {
  return present ? Json(value) : Json();
}

Json text_or_null(const std::string& text) { return or_null(!text.empty(), text); }
Json cause_or_null(pb::LossCause cause) { return or_null(cause != pb::NO_LOSS, name_of(cause)); }

Json time_or_null(std::int64_t unix_ms) { return or_null(unix_ms != 0, format_rfc3339(from_unix_ms(unix_ms))); }
double to_ms(std::int64_t nanoseconds) { return std::round(static_cast<double>(nanoseconds) / 1e3) / 1e3; }

// Returns the JSON on one line. Invalid bytes are replaced, because users' text need not be UTF-8.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json gpus_json(const pb::NodeView& node) {
  Json gpus = Json::array();
  for (const pb::GpuReading& gpu : node.vitals().gpus()) {
    gpus.push_back(
        {{"id", gpu.id()},
         {"name", text_or_null(gpu.name())},
         {"job", or_null(gpu.job() != 0, gpu.job())},
         {"use_percent", or_null(gpu.has_use_percent(), gpu.use_percent())},
         {"memory_used", or_null(gpu.has_memory_used(), gpu.memory_used())},
         {"memory_total", or_null(gpu.has_memory_total(), gpu.memory_total())},
         {"temperature_c", or_null(gpu.has_celsius(), gpu.celsius())},
         {"throttle", or_null(gpu.has_throttle(), gpu.throttle().empty() ? "none" : gpu.throttle())}});
  }
  return gpus;
}

Json node_json(const pb::NodeView& node) {
  Json paths = Json::array();
  for (const auto& path : node.paths()) {
    paths.push_back({{"transport", path.transport()},
                     {"state", path.up() ? "up" : "down"},
                     {"address", path.address()},
                     {"device", text_or_null(path.device())},
                     {"rtt_ms", or_null(path.up() && path.round_trip() > 0, to_ms(path.round_trip()))}});
  }
  Json ports = Json::array();
  for (const auto& port : node.ports()) {
    ports.push_back({{"name", port.name()},
                     {"rdma_name", text_or_null(port.rdma_name())},
                     {"state", port.state()},
                     {"rate_gbps", or_null(port.rate_mbps() > 0, port.rate_mbps() / 1000.0)},
                     {"stable", port.stable()},
                     {"needed", port.needed()},
                     {"was_active", port.was_active()},
                     {"far_end", text_or_null(port.far_end())}});
  }
  const bool has_vitals = node.vitals().memory_total() > 0;
  return {{"name", node.name()},
          {"state", name_of(node.state())},
          {"cause", cause_or_null(node.cause())},
          {"drained", or_null(node.has_drained(), node.drained())},
          {"containment", or_null(node.has_has_cgroups(), node.has_cgroups() ? "cgroup" : "subreaper")},
          {"paths", paths},
          {"ports", ports},
          {"reason", text_or_null(node.reason())},
          {"slots", or_null(node.slots() > 0, node.slots())},
          {"slots_used", node.slots_used()},
          {"spare", node.spare()},
          {"heartbeat_delay_ms", or_null(node.heartbeat_delay() > 0, to_ms(node.heartbeat_delay()))},
          {"load", or_null(has_vitals, std::round(node.vitals().load() * 100.0) / 100)},
          {"memory_available", or_null(has_vitals, node.vitals().memory_available())},
          {"memory_total", or_null(has_vitals, node.vitals().memory_total())},
          {"cores", or_null(node.has_cores(), node.cores())},
          {"cores_used", node.cores_used()},
          {"gpus", gpus_json(node)}};
}

Json history_json(const pb::JobView& job) {
  Json history = Json::array();
  for (const auto& attempt : job.attempts()) {
    history.push_back({{"number", attempt.number()},
                       {"nodes", attempt.nodes()},
                       {"started", time_or_null(attempt.started_unix_ms())},
                       {"running", time_or_null(attempt.running_unix_ms())},
                       {"failed", time_or_null(attempt.cause().unix_ms())},
                       {"stopping", time_or_null(attempt.stop_unix_ms())},
                       {"ended", time_or_null(attempt.closed_unix_ms())},
                       {"ending", text_or_null(attempt.ending())},
                       {"cause", text_or_null(attempt.cause().text())},
                       {"generation", or_null(attempt.has_started_from(), attempt.started_from().number())}});
  }
  return history;
}

Json folders_json(const pb::JobView& job) {
  if (!job.has_copies()) return {};
  const pb::Copies& copies = job.copies();
  const auto percent = copy_percent(copies);
  return {{"sent", copies.folders().has_sent()},
          {"kept", Words(copies.folders().kept().begin(), copies.folders().kept().end())},
          {"shared", shared_paths(copies)},
          {"generation", or_null(copies.has_last(), copies.last().number())},
          {"generation_time", time_or_null(copies.last().unix_ms())},
          {"copy_percent", percent ? Json(*percent) : Json()},
          {"trouble", text_or_null(copies.trouble())},
          {"awaits_fetch", has_ended(job.state()) && awaits_fetch(copies)}};
}

Json roles_json(const pb::JobView& job) {
  Json roles = Json::array();
  for (const ShownRole& role : show_roles(job))
    roles.push_back({{"name", role.name}, {"state", role.state}, {"ranks", role.ranks}, {"nodes", role.nodes}});
  return roles;
}

Json task_or_null(JobId id) { return is_task(id) ? Json(task_index(id)) : Json(); }

Json array_json(const pb::JobView& job) {
  if (!job.has_array()) return {};
  const pb::ArrayView& array = job.array();
  return {{"tasks", task_count(array.spec())},
          {"limit", or_null(array.spec().limit() != 0, array.spec().limit())},
          {"queued", tasks_waiting(array)},
          {"running", array.running()},
          {"done", array.done()},
          {"failed", array.failed()},
          {"cancelled", array.cancelled()},
          {"failed_tasks", text_or_null(failed_indexes(array))}};
}

Json job_json(const pb::JobView& job) {
  const pb::Attempt& last = job.attempts().empty() ? pb::Attempt::default_instance() : *job.attempts().rbegin();
  return {{"id", raw(whole_job(JobId{job.id()}))},
          {"state", name_of(job.state())},
          {"reason", text_or_null(job.reason())},
          {"restarts", job.restarts()},
          {"nodes", nodes_of(job)},
          {"exit_code", or_null(job.has_exit_code(), job.exit_code())},
          {"name", job.name()},
          {"user", text_or_null(job.user())},
          {"attempts", last.number()},
          {"min_nodes", or_null(job.max_nodes() > 0, job.min_nodes())},
          {"max_nodes", or_null(job.max_nodes() > 0, job.max_nodes())},
          {"leased", or_null(last.has_leased(), last.leased())},
          {"submitted", time_or_null(job.submitted_unix_ms())},
          {"started", time_or_null(job.first_started_unix_ms())},
          {"ended", time_or_null(job.ended_unix_ms())},
          {"run_time_s", std::round(to_ms(job.run_time())) / 1e3},
          {"priority", job.priority()},
          {"preemptible", job.preemptible()},
          {"preemptions", job.preemptions()},
          {"share", job.share()},
          {"out_of_turn", job.is_out_of_turn()},
          {"turns", job.turns()},
          {"after", std::vector(job.after().begin(), job.after().end())},
          {"expected_start", time_or_null(job.expected_start_unix_ms())},
          {"array", array_json(job)},
          {"task", task_or_null(JobId{job.id()})},
          {"roles", roles_json(job)},
          {"folders", folders_json(job)},
          {"history", history_json(job)}};
}

Json watcher_json(const pb::WatcherView& watcher) {
  return {{"name", watcher.name()},
          {"state", name_of(watcher.state())},
          {"trouble", text_or_null(watcher.trouble())}};
}

Json with_status(Json json, const pb::Status& status) {
  json["nodes"] = Json::array();
  json["jobs"] = Json::array();
  for (const auto& node : status.nodes()) json["nodes"].push_back(node_json(node));
  for (const auto& job : status.jobs()) json["jobs"].push_back(job_json(job));
  json["watchers"] = Json::array();
  for (const auto& watcher : status.watchers().all()) json["watchers"].push_back(watcher_json(watcher));
  json["watchers_warning"] = text_or_null(status.watchers().warning());
  json["seq"] = status.last_event();
  json["time"] = time_or_null(status.unix_ms());
  json["store_error"] = text_or_null(status.store_trouble());
  return json;
}

}  // namespace

std::string status_json(const pb::Status& status) { return dump(with_status(Json::object(), status)); }

std::string jobs_json(const std::vector<const pb::JobView*>& jobs) {
  Json list = Json::array();
  for (const pb::JobView* job : jobs) list.push_back(job_json(*job));
  return dump({{"jobs", list}});
}

std::string tasks_json(const pb::JobView& job) { return dump(array_json(job)); }

std::string snapshot_json(const pb::Status& status, bool stale) {
  return dump(with_status({{"type", "snapshot"}, {"stale", stale}}, status));
}

std::string event_json(const pb::Event& event) {
  return dump({{"seq", event.seq()},
               {"time", format_rfc3339(from_unix_ms(event.unix_ms()))},
               {"type", event.type()},
               {"node", text_or_null(event.node())},
               {"port", text_or_null(event.port())},
               {"job", or_null(event.job() != 0, raw(whole_job(JobId{event.job()})))},
               {"task", task_or_null(JobId{event.job()})},
               {"cause", cause_or_null(event.cause())},
               {"severity", to_lower(pb::Event::Severity_Name(event.severity()))},
               {"message", event.message()}});
}

std::string gap_json(std::uint64_t last_seq) { return dump({{"type", "gap"}, {"after", last_seq}}); }

}  // namespace sc
