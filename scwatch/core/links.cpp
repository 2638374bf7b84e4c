#include "scwatch/core/links.hpp"

#include <algorithm>
#include <ranges>

#include "scwatch/core/subnet_managers.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxPorts = 256;
// More changes than this without a quiet spell are reported as one flapping port.
constexpr unsigned kChangesReported = 4;

bool answers_to(const pb::Port& port, const std::string& name) {
  return name == port.name() || name == port.rdma_name() || name + ":1" == port.rdma_name();
}

bool has_port(const Node& node, const std::string& name) {
  return std::ranges::any_of(node.ports | std::views::values,
                             [&](const PortWatch& port) { return answers_to(port.report, name); });
}

bool is_wired(const Node& node, const pb::Port& port) {
  return std::ranges::find(node.record.wired(), port.name(), &pb::Port::name) != node.record.wired().end();
}

// Only what identifies the port is stored, so that its changes of state rewrite nothing.
void store_wiring(Cluster& cluster, Node& node, const pb::Port& port) {
  auto& wired = *node.record.mutable_wired();
  const auto known = std::ranges::find(wired, port.name(), &pb::Port::name);
  if (known == wired.end() && (!port.up() || port.rdma_name().empty())) return;
  pb::Port& stored = known == wired.end() ? *wired.Add() : *known;
  if (stored.rdma_name() == port.rdma_name() && std::ranges::equal(stored.addresses(), port.addresses()))
    return;
  stored.set_name(port.name());
  stored.set_rdma_name(port.rdma_name());
  *stored.mutable_addresses() = port.addresses();
  cluster.save(node);
}

void announce(Cluster& cluster, const Node& node, const PortWatch& port, const char* type,
              const std::string& what) {
  pair_ports(cluster);
  const Level level = std::string_view(type) == "link.up" ? Level::kInfo : Level::kWarning;
  pb::Event& event =
      cluster.add_event(type, level, node.name(), fmt::format("{} {}", describe_port(node, port), what));
  event.set_port(port.report.name());
  if (port.far_node != nullptr) event.set_far_node(port.far_node->name());
}

std::string describe_outage(const pb::Port& port) {
  const std::string& state = port.state();
  if (waits_for_manager(port)) return "is waiting for a subnet manager";
  if (state == "unknown") return "cannot be read";
  return state == "down" || state == "missing" ? "is " + state : "is not active, but in state " + state;
}

void announce_state(Cluster& cluster, const Node& node, const PortWatch& port, const std::string& remark = "") {
  const pb::Port& report = port.report;
  if (!report.up()) {
    return announce(cluster, node, port, "link.down", describe_outage(report) + remark);
  }
  const auto rate = report.rate_mbps() == 0 ? "" : fmt::format(" at {} Gb/s", report.rate_mbps() / 1000.0);
  announce(cluster, node, port, "link.up", fmt::format("is up{}{}", rate, remark));
}

void report_change(Cluster& cluster, const Node& node, PortWatch& port, bool state_changed) {
  if (port.muted) return;
  if (state_changed && ++port.recent_changes > kChangesReported) {
    port.muted = true;
    announce(cluster, node, port, "link.unstable",
             "is flapping; its changes are not reported until it is quiet");
  } else if (state_changed) {
    announce_state(cluster, node, port);
  } else if (!std::exchange(port.warned, true)) {
    announce(cluster, node, port, "link.unstable", port.report.last_disturbance());
  }
}

void take_port(Cluster& cluster, Node& node, pb::Port report, std::int64_t stamp) {
  if (node.ports.size() >= kMaxPorts && !node.ports.contains(report.name())) return;
  const auto [entry, is_new] = node.ports.try_emplace(report.name());
  PortWatch& port = entry->second;
  const bool was_stable = is_stable(cluster, port);
  // A restarted scored knows nothing of a port that is down, and counts from zero.
  if (report.addresses().empty()) *report.mutable_addresses() = port.report.addresses();
  if (report.rdma_name().empty()) report.set_rdma_name(port.report.rdma_name());
  cluster.ports_are_paired =
      cluster.ports_are_paired && std::ranges::equal(report.addresses(), port.report.addresses());
  const bool state_changed = !is_new && (port.reported || port.report.up()) && report.up() != port.report.up();
  const bool disturbed =
      !is_new && port.reported && report.up() && report.disturbances() > port.report.disturbances();

  take_manager(cluster, node, port, report);
  cluster.changed = cluster.changed || waits_for_manager(report) != waits_for_manager(port.report);
  port.quiet_for = Duration(stamp - report.quiet_since());
  port.report = std::move(report);
  port.reported = true;
  store_wiring(cluster, node, port.report);
  if (state_changed || disturbed) {
    report_change(cluster, node, port, state_changed);
  } else if (port.quiet_for >= std::max<Duration>(cluster.config.links.stable_for, 1s)) {
    port.recent_changes = 0;
    port.warned = false;
    if (std::exchange(port.muted, false)) announce_state(cluster, node, port, ", and no longer flaps");
  }
  cluster.changed = cluster.changed || is_stable(cluster, port) != was_stable;
}

pb::Port missing_port(const std::string& name, std::int64_t since) {
  pb::Port port;
  port.set_name(name);
  port.set_state("missing");
  port.set_quiet_since(since);
  return port;
}

// Nothing is known to have changed, so there is no event; but no port can pass for stable.
void doubt_ports(Node& node) {
  for (const auto& name : node.config.links.value_or(Words())) {
    if (!has_port(node, name)) node.ports[name].report.set_name(name);
  }
  for (PortWatch& port : node.ports | std::views::values) {
    port.reported = false;
    port.report.set_state("unknown");
  }
}

void forget_port(Cluster& cluster, Node& node, const std::string& name) {
  auto& wired = *node.record.mutable_wired();
  if (const auto stored = std::ranges::find(wired, name, &pb::Port::name); stored != wired.end()) {
    wired.erase(stored);
    cluster.save(node);
  }
  node.ports.erase(name);
  cluster.ports_are_paired = false;
}

}  // namespace

void take_ports(Cluster& cluster, Node& node, const pb::Heartbeat& beat) {
  if (beat.ports_unread()) return doubt_ports(node);
  node.interfaces.assign(beat.interfaces().begin(), beat.interfaces().end());
  for (const auto& report : beat.ports()) take_port(cluster, node, report, beat.stamp());
  for (const auto& name : node.config.links.value_or(Words())) {
    if (!has_port(node, name)) take_port(cluster, node, missing_port(name, 0), beat.stamp());
  }
  if (node.ports.size() == static_cast<std::size_t>(beat.ports_size())) return;
  // A scored that started after a device had gone does not report it at all.
  for (auto entry = node.ports.begin(); entry != node.ports.end();) {
    const auto current = entry++;
    if (std::ranges::find(beat.ports(), current->first, &pb::Port::name) != beat.ports().end()) continue;
    // It may be there under another name: its own rather than the config's, or a new one from a new kernel.
    const std::string& rdma_name = current->second.report.rdma_name();
    const bool turned_up = std::ranges::any_of(beat.ports(), [&](const pb::Port& port) {
      return answers_to(port, current->first) || (!rdma_name.empty() && port.rdma_name() == rdma_name);
    });
    if (is_watched(node, current->second) && !turned_up) {
      take_port(cluster, node, missing_port(current->first, 0), beat.stamp());
    } else {
      forget_port(cluster, node, std::string(current->first));
    }
  }
}

void restore_ports(Node& node) {
  for (const auto& wired : node.record.wired()) {
    pb::Port& report = node.ports[wired.name()].report = wired;
    report.set_up(true);
    report.set_state("unknown");
  }
}

void accept_wiring(Cluster& cluster, Node& node) {
  // What an unheard node has is not known.
  if (node.health.state() != NodeHealth::State::kUp) return;
  node.record.clear_wired();
  for (const PortWatch& port : node.ports | std::views::values) store_wiring(cluster, node, port.report);
}

// A subnet that only two nodes are on is taken for the cable between them.
void pair_ports(Cluster& cluster) {
  if (std::exchange(cluster.ports_are_paired, true)) return;
  using End = std::pair<const Node*, PortWatch*>;
  std::map<std::string, std::vector<End>> subnets;
  for (Node& node : cluster.nodes) {
    for (PortWatch& port : node.ports | std::views::values) {
      port.far_node = nullptr;
      port.far_end.clear();
      for (const auto& address : port.report.addresses()) {
        if (const auto subnet = subnet_of(address)) subnets[*subnet].emplace_back(&node, &port);
      }
    }
  }
  for (const auto& ends : subnets | std::views::values) {
    std::map<const Node*, Words> names;
    for (const auto& [node, port] : ends)
      names[node].push_back(fmt::format("{}:{}", node->name(), port->report.name()));
    if (names.size() != 2) continue;
    for (const auto& [node, port] : ends) {
      const auto& [far_node, far_names] = names.begin()->first == node ? *names.rbegin() : *names.begin();
      port->far_node = far_node;
      port->far_end = join(far_names, " or ");
    }
  }
}

bool is_stable(const Cluster& cluster, const PortWatch& port) {
  return port.reported && port.report.up() && port.quiet_for >= cluster.config.links.stable_for;
}

bool is_watched(const Node& node, const PortWatch& port) {
  if (!node.config.links) return is_wired(node, port.report) || waits_for_manager(port.report);
  return std::ranges::any_of(*node.config.links,
                             [&](const std::string& name) { return answers_to(port.report, name); });
}

std::string describe_port(const Node& node, const PortWatch& port) {
  return fmt::format("{}:{}{}", node.name(), port.report.name(),
                     port.far_end.empty() ? "" : " (to " + port.far_end + ")");
}

}  // namespace sc
