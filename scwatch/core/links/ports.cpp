#include "scwatch/core/links/ports.hpp"

#include <algorithm>
#include <ranges>

namespace sc {
namespace {

constexpr std::size_t kMaxPorts = 256;
// More changes than this without a quiet spell are reported as one flapping port.
constexpr unsigned kChangesReported = 4;

// Returns whether the config may call the port by this name.
bool answers_to(const pb::Port& port, const std::string& name) {
  return name == port.name() || name == port.rdma_name() || name + ":1" == port.rdma_name();
}

bool has_port(const NodeLinks& links, const std::string& name) {
  return std::ranges::any_of(links.ports | std::views::values,
                             [&](const PortWatch& port) { return answers_to(port.report, name); });
}

bool is_wired(const Node& node, const pb::Port& port) {
  return std::ranges::count(node.record().wired(), port.name(), &pb::Port::name) > 0;
}

// An RDMA port counts as wired from the time that it is first seen up.
void note_wiring(Node& node, const pb::Port& port) {
  if ((port.up() && !port.rdma_name().empty()) || is_wired(node, port)) node.store_wired_port(port);
}

std::string describe_outage(const pb::Port& port) {
  const std::string& state = port.state();
  if (waits_for_manager(port)) return "is waiting for a subnet manager";
  if (state == "unknown") return "cannot be read";
  return state == "down" || state == "missing" ? "is " + state : "is not active, but in state " + state;
}

pb::Port missing_port(const std::string& name) {
  pb::Port port;
  port.set_name(name);
  port.set_state("missing");
  return port;
}

}  // namespace

bool is_watched(const Node& node, const PortWatch& port) {
  if (!node.config().links) return is_wired(node, port.report) || waits_for_manager(port.report);
  return std::ranges::any_of(*node.config().links,
                             [&](const std::string& name) { return answers_to(port.report, name); });
}

std::string describe_port(const Node& node, const PortWatch& port) {
  return fmt::format("{}:{}{}", node.name(), port.report.name(),
                     port.far_end.empty() ? "" : " (to " + port.far_end + ")");
}

Ports::Ports(Context& context, const Nodes& nodes, SubnetManagers& managers)
    : context_(context), managers_(managers) {
  for (const Node& node : nodes) {
    links_.push_back({&node});
    for (const auto& wired : node.record().wired()) {
      pb::Port& report = ports_of(node)[wired.name()].report;
      report = wired;
      report.set_up(true);
      report.set_state("unknown");
    }
  }
}

bool Ports::is_stable(const PortWatch& port) const {
  return port.reported && port.report.up() && port.quiet_for >= context_.config.links.stable_for;
}

void Ports::take(Node& node, const pb::Heartbeat& heartbeat) {
  if (heartbeat.ports_unread()) return doubt_ports(node);
  links_[node.index()].interfaces.assign(heartbeat.interfaces().begin(), heartbeat.interfaces().end());
  for (const auto& report : heartbeat.ports()) take_port(node, report, heartbeat.stamp());
  for (const auto& name : node.config().links.value_or(Words())) {
    if (!has_port(of(node), name)) take_port(node, missing_port(name), heartbeat.stamp());
  }
  if (std::ssize(of(node).ports) != heartbeat.ports_size()) take_unreported_ports(node, heartbeat);
}

// Keeps the ports of a node that has not read them yet from passing for stable. Nothing is known to have
// changed, so there is no event.
void Ports::doubt_ports(const Node& node) {
  for (const auto& name : node.config().links.value_or(Words())) {
    if (!has_port(of(node), name)) ports_of(node)[name].report.set_name(name);
  }
  for (auto& [name, port] : ports_of(node)) {
    port.reported = false;
    port.report.set_state("unknown");
  }
}

void Ports::take_port(Node& node, pb::Port report, std::int64_t stamp) {
  auto& ports = ports_of(node);
  if (ports.size() >= kMaxPorts && !ports.contains(report.name())) return;
  const auto [entry, is_new] = ports.try_emplace(report.name());
  PortWatch& port = entry->second;
  // A restarted scored does not know the addresses or the RDMA name of a port that is down.
  if (report.addresses().empty()) *report.mutable_addresses() = port.report.addresses();
  if (report.rdma_name().empty()) report.set_rdma_name(port.report.rdma_name());
  if (!std::ranges::equal(report.addresses(), port.report.addresses())) paired_ = false;
  const bool state_changed = !is_new && (port.reported || port.report.up()) && report.up() != port.report.up();
  const bool disturbed = port.reported && report.up() && report.disturbances() > port.report.disturbances();
  const bool was_stable = is_stable(port);
  const bool waited_for_manager = waits_for_manager(port.report);

  managers_.take(node, port, report);
  port.quiet_for = Duration(stamp - report.quiet_since());
  port.report = std::move(report);
  port.reported = true;
  note_wiring(node, port.report);
  if (is_stable(port) != was_stable || waits_for_manager(port.report) != waited_for_manager)
    context_.agenda.note_change();

  if (state_changed || disturbed) return report_change(node, port, state_changed);
  if (port.quiet_for < std::max<Duration>(context_.config.links.stable_for, 1s)) return;
  if (port.muted) announce_state(node, port, ", and no longer flaps");
  port.recent_changes = 0;
  port.warned = false;
  port.muted = false;
}

// A scored that started after a device had gone does not report that device's ports at all.
void Ports::take_unreported_ports(Node& node, const pb::Heartbeat& heartbeat) {
  Words unreported;
  for (const auto& [name, port] : ports_of(node)) {
    if (std::ranges::count(heartbeat.ports(), name, &pb::Port::name) == 0) unreported.push_back(name);
  }
  for (const std::string& name : unreported) {
    const PortWatch& known = ports_of(node).at(name);
    // The port may be there under another name: its own rather than the config's, or one from a new kernel.
    const bool is_renamed = std::ranges::any_of(heartbeat.ports(), [&](const pb::Port& port) {
      return answers_to(port, name) ||
             (!port.rdma_name().empty() && port.rdma_name() == known.report.rdma_name());
    });
    if (is_watched(node, known) && !is_renamed) {
      take_port(node, missing_port(name), heartbeat.stamp());
    } else {
      node.forget_wired_port(name);
      ports_of(node).erase(name);
      paired_ = false;
    }
  }
}

void Ports::report_change(const Node& node, PortWatch& port, bool state_changed) {
  if (port.muted) return;
  if (!state_changed) {
    if (!port.warned) announce(node, port, "link.unstable", port.report.last_disturbance());
    port.warned = true;
    return;
  }
  ++port.recent_changes;
  if (port.recent_changes <= kChangesReported) return announce_state(node, port);
  port.muted = true;
  announce(node, port, "link.unstable", "is flapping; its changes are not reported until it is quiet");
}

void Ports::announce_state(const Node& node, const PortWatch& port, const std::string& remark) {
  const pb::Port& report = port.report;
  if (!report.up()) return announce(node, port, "link.down", describe_outage(report) + remark);
  const auto rate = report.rate_mbps() == 0 ? "" : fmt::format(" at {} Gb/s", report.rate_mbps() / 1000.0);
  announce(node, port, "link.up", fmt::format("is up{}{}", rate, remark));
}

void Ports::announce(const Node& node, const PortWatch& port, const std::string& type,
                     const std::string& what) {
  pair_cables();
  pb::Event& event = context_.events.add(type, type == "link.up" ? Level::kInfo : Level::kWarning, node.name(),
                                         fmt::format("{} {}", describe_port(node, port), what));
  event.set_port(port.report.name());
  if (port.far_node != nullptr) event.set_far_node(port.far_node->name());
}

void Ports::accept_wiring(Node& node) const {
  // Nothing is known of the present ports of a node that is not up.
  if (!node.health().is_up()) return;
  node.forget_wired_ports();
  for (const auto& [name, port] : of(node).ports) note_wiring(node, port.report);
}

// A subnet that exactly two nodes are on is taken for a cable between them.
void Ports::pair_cables() {
  if (paired_) return;
  paired_ = true;
  using End = std::pair<const Node*, PortWatch*>;
  std::map<std::string, std::vector<End>> subnets;
  for (NodeLinks& links : links_) {
    for (auto& [name, port] : links.ports) {
      port.far_node = nullptr;
      port.far_end.clear();
      for (const auto& address : port.report.addresses()) {
        if (const auto subnet = subnet_of(address)) subnets[*subnet].emplace_back(links.node, &port);
      }
    }
  }
  for (const auto& [subnet, ends] : subnets) {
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

}  // namespace sc
