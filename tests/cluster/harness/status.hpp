// Parses the JSON that `score` and scbcast print into plain values. A null becomes an empty value.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc::test {

struct PathStatus {
  std::string transport, state, address, device;
  double rtt_ms = 0;
};

struct PortStatus {
  std::string name, rdma_name, state, far_end;
  bool stable = false;
  bool needed = false;
};

struct NodeStatus {
  std::string name, state, cause, drained, containment;
  int slots = 0;
  std::string reason;
  std::vector<PortStatus> ports;
  std::vector<PathStatus> paths;

  // Returns an empty PortStatus if the port is not listed.
  PortStatus port(std::string_view port_name) const;
};

struct JobStatus {
  int id = 0;
  std::string name, state, reason;
  int restarts = 0;
  int attempts = 0;
  Words nodes;
  bool leased = false;
  std::optional<int> exit_code;
  int generation = 0;
  int turns = 0;
  std::string generation_time, folder_trouble;
};

struct WatcherStatus {
  std::string name, state, trouble;
};

struct Status {
  std::vector<NodeStatus> nodes;
  std::vector<JobStatus> jobs;
  std::vector<WatcherStatus> watchers;

  // These return an empty value if the watcher, node or job is not listed.
  WatcherStatus watcher(std::string_view name) const;
  NodeStatus node(std::string_view name) const;
  JobStatus job(int id) const;
};

struct Event {
  std::uint64_t seq = 0;
  std::string type, node, cause, message;
};

std::ostream& operator<<(std::ostream& stream, const Event& event);

Status parse_status(std::string_view json);
// Parses one event from each complete line. scbcast's other messages, such as snapshots, become events of their
// type.
std::vector<Event> parse_events(std::string_view text);
Words types_of(const std::vector<Event>& events);

}  // namespace sc::test
