#include "tests/cluster/harness/status.hpp"

#include <algorithm>
#include <ostream>

#include <nlohmann/json.hpp>

#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

using Json = nlohmann::json;

// Returns a field of the object. The key must exist, though its value may be null.
template <typename Value = std::string>
Value field(const Json& object, const char* key) {
  return object.at(key).is_null() ? Value{} : object.at(key).get<Value>();
}

PathStatus parse_path(const Json& path) {
  return {field(path, "transport"), field(path, "state"), field(path, "address"), field(path, "device"),
          field<double>(path, "rtt_ms")};
}

PortStatus parse_port(const Json& port) {
  return {field(port, "name"),    field(port, "rdma_name"),    field(port, "state"),
          field(port, "far_end"), field<bool>(port, "stable"), field<bool>(port, "needed")};
}

NodeStatus parse_node(const Json& node) {
  NodeStatus parsed{field(node, "name"),    field(node, "state"),       field(node, "cause"),
                    field(node, "drained"), field(node, "containment"), field<int>(node, "slots"),
                    field(node, "reason")};
  for (const auto& port : node.value("ports", Json::array())) parsed.ports.push_back(parse_port(port));
  for (const auto& path : node.at("paths")) parsed.paths.push_back(parse_path(path));
  return parsed;
}

JobStatus parse_job(const Json& job) {
  JobStatus parsed{field<int>(job, "id"),      field(job, "name"),          field(job, "state"),
                   field(job, "reason"),       field<int>(job, "restarts"), field<int>(job, "attempts"),
                   field<Words>(job, "nodes"), field<bool>(job, "leased")};
  if (!job.at("exit_code").is_null()) parsed.exit_code = field<int>(job, "exit_code");
  parsed.turns = job.value("turns", 0);
  if (const Json folders = job.value("folders", Json()); !folders.is_null()) {
    parsed.generation = field<int>(folders, "generation");
    parsed.generation_time = field(folders, "generation_time");
    parsed.folder_trouble = field(folders, "trouble");
  }
  return parsed;
}

Event parse_event(const Json& event) {
  const std::string type = field(event, "type");
  if (type == "snapshot" || type == "gap" || type == "stale") return {.type = type};
  return {field<std::uint64_t>(event, "seq"), type, field(event, "node"), field(event, "cause"),
          field(event, "message")};
}

}  // namespace

PortStatus NodeStatus::port(std::string_view port_name) const {
  const auto found = std::ranges::find(ports, port_name, &PortStatus::name);
  return found == ports.end() ? PortStatus{} : *found;
}

NodeStatus Status::node(std::string_view name) const {
  const auto found = std::ranges::find(nodes, name, &NodeStatus::name);
  return found == nodes.end() ? NodeStatus{} : *found;
}

WatcherStatus Status::watcher(std::string_view name) const {
  const auto found = std::ranges::find(watchers, name, &WatcherStatus::name);
  return found == watchers.end() ? WatcherStatus{} : *found;
}

JobStatus Status::job(int id) const {
  const auto found = std::ranges::find(jobs, id, &JobStatus::id);
  return found == jobs.end() ? JobStatus{} : *found;
}

std::ostream& operator<<(std::ostream& stream, const Event& event) {
  return stream << event.type << " <" << event.node << "> " << event.message;
}

Status parse_status(std::string_view json) {
  const Json document = Json::parse(json);
  Status status;
  for (const auto& node : document.at("nodes")) status.nodes.push_back(parse_node(node));
  for (const auto& job : document.at("jobs")) status.jobs.push_back(parse_job(job));
  for (const auto& watcher : document.value("watchers", Json::array())) {
    status.watchers.push_back({field(watcher, "name"), field(watcher, "state"),
                               watcher.contains("trouble") ? field(watcher, "trouble") : ""});
  }
  return status;
}

std::vector<Event> parse_events(std::string_view text) {
  std::vector<Event> events;
  for (const auto& line : lines(text)) events.push_back(parse_event(Json::parse(line)));
  return events;
}

Words types_of(const std::vector<Event>& events) {
  Words types;
  for (const auto& event : events) types.push_back(event.type);
  return types;
}

}  // namespace sc::test
