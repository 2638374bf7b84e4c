// All that the watcher knows of one node.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "libbase/config/config.hpp"
#include "scwatch/core/effects.hpp"
#include "scwatch/core/node_health.hpp"

namespace sc {

struct NodePath {
  std::optional<PeerId> peer;
  std::string transport;
  std::string address;  // the watcher's
  std::string device;   // the node's
  Duration round_trip{};
  TimePoint heard;
  bool up = true;
  std::set<AttemptId> launches_sent;  // on this connection
};

struct Node;

struct PortWatch {
  pb::Port report;
  bool reported = false;  // rather than remembered from the store
  Duration quiet_for{};   // as of the last heartbeat, by the node's clock
  const Node* far_node = nullptr;
  std::string far_end;
  std::uint64_t master = 0;  // the GUID of the last subnet manager that it heard
  // Since it was last quiet.
  unsigned recent_changes = 0;
  bool warned = false;
  bool muted = false;
};

// An entry of the node's list, as committed.
struct Listed {
  pb::Assignment assignment;
  int position = 0;  // among the attempt's shares
};

// Runs of one site command.
struct Tries {
  std::uint32_t count = 0;
  TimePoint next;
  bool running = false;
};

struct Node {
  Node(NodeConfig node_config, Duration timeout) : config(std::move(node_config)), health(timeout) {
    record.set_name(config.name);
  }

  const std::string& name() const { return config.name; }
  // 0 while unknown.
  std::uint32_t slots() const { return config.slots != 0 ? config.slots : record.cpus(); }
  const std::string& quarantine() const { return refusal.empty() ? record.quarantine() : refusal; }
  bool is_quarantined() const { return !quarantine().empty(); }
  bool has_failed() const { return health.is_lost() || is_quarantined(); }
  bool is_unstable() const { return !record.unstable_ports().empty(); }
  bool is_ill() const { return !record.ill_health().empty(); }
  // A node that was up when its fence_command ended may be off by now, until it shows otherwise.
  bool is_being_fenced() const { return fence.running || fence_ended; }
  bool takes_work(bool needs_stable_links) const {
    return health.state() == NodeHealth::State::kUp && !health.is_suspect() && !leaving && !is_quarantined() &&
           !record.has_drained() && !is_being_fenced() && !is_ill() && !health_unchecked &&
           !(needs_stable_links && is_unstable());
  }

  NodeConfig config;
  bool configured = true;  // false for one that has left the config with a job still on it
  pb::NodeRecord record;
  NodeHealth health;

  // The daemon that holds the name, by its latest heartbeat.
  std::string boot_id;
  std::uint64_t daemon_id = 0;
  std::int64_t stamp = 0;
  TimePoint stamp_heard;
  std::int64_t seen_stamp = 0;
  // Only for lining up flight records: no decision compares two clocks.
  std::optional<Duration> clock_offset;
  TimePoint clock_estimated;
  // Its clock less ours, by its last heartbeat that did not wait on the way. Only for run_time.hpp.
  std::optional<Duration> clock_lead;
  bool leaving = false;
  TimePoint exit_awaited_until;  // it has said goodbye, and its process still holds the connection
  bool health_unchecked = false;
  pb::Vitals vitals;
  std::string refusal;
  std::map<std::string, NodePath> paths;  // by address and transport
  std::map<std::string, PortWatch> ports;
  std::vector<pb::Interface> interfaces;
  std::map<AttemptId, Listed> list;
  std::vector<AttemptId> failed_cleanups;

  // While it is lost.
  TimePoint doubted_until;  // it vanished with most others, so the fault may be the watcher's
  bool loss_is_new = false;
  bool fence_wanted = false;
  bool given_up = false;
  Tries fence;
  std::optional<TimePoint> fence_ended;  // and it has answered nothing that was sent since
  Tries revive;
};

}  // namespace sc
