#include "scwatch/core/links/link_gate.hpp"

#include <algorithm>

#include "libbase/text/units.hpp"
#include "scwatch/core/nodes/availability.hpp"

namespace sc {
namespace {

constexpr Backoff kPolls{10ms, 1s};

// Ports that the config names are always needed. Others are needed only if they can lead to another member,
// because in a ring a dead node takes a port on each of its neighbours down with it.
bool is_needed(const Node& node, const PortWatch& port, const std::set<const Node*>& members) {
  if (!is_watched(node, port)) return false;
  return node.config().links ||
         (members.size() > 1 && (port.far_node == nullptr || members.contains(port.far_node)));
}

std::string describe_instability(const Node& node, const PortWatch& port, const std::string& stable_for) {
  const pb::Port& report = port.report;
  if (waits_for_manager(report)) return describe_port(node, port) + " is waiting for a subnet manager";
  const std::string history =
      report.last_disturbance().empty()
          ? ""
          : fmt::format(": it {} {} ago, and has had {} in all", report.last_disturbance(),
                        format_duration(port.quiet_for), count_of(report.disturbances(), "disturbance"));
  return fmt::format("{} is {}{}", describe_port(node, port),
                     report.up() ? "not yet quiet for " + stable_for : report.state(), history);
}

void set_aside(Context& context, Node& node, const std::vector<const PortWatch*>& ports, Duration waited) {
  const std::string stable_for = format_duration(context.config.links.stable_for);
  Words names;
  Words findings;
  for (const PortWatch* port : ports) {
    names.push_back(port->report.name());
    findings.push_back(describe_instability(node, *port, stable_for));
  }
  node.set_unstable(names, join(findings, "; "));
  context.events.add(
      "link.unstable", Level::kError, node.name(),
      fmt::format("{0} is set aside as unstable after a wait of {1}: {2}. It returns by itself once that "
                  "is quiet for {3}; if the wiring has changed for good, run `score undrain {0}`",
                  node.name(), format_duration(waited), node.record().instability(), stable_for));
}

}  // namespace

Words LinkGate::poll(const std::vector<Node*>& members, Duration limit) {
  ports_.pair_cables();
  const std::set<const Node*> member_set(members.begin(), members.end());
  Words awaited;
  for (Node* node : members) {
    std::vector<const PortWatch*> unstable;
    for (const auto& [name, port] : ports_.of(*node).ports) {
      if (ports_.is_stable(port) || !is_needed(*node, port, member_set)) continue;
      unstable.push_back(&port);
      awaited.push_back(fmt::format("{}:{}{}", node->name(), name,
                                    waits_for_manager(port.report) ? " (waiting for a subnet manager)" : ""));
    }
    if (!unstable.empty()) wait_for(*node, unstable, limit);
  }
  if (awaited.empty()) waits_.clear();
  return awaited;
}

void LinkGate::wait_for(Node& node, const std::vector<const PortWatch*>& unstable, Duration limit) {
  const TimePoint now = context_.now();
  // A flapping node drops in and out of the members, and must still reach its deadline. So its wait starts
  // afresh only if it has been out for a whole deadline.
  const auto old = waits_.find(&node);
  if (old != waits_.end() && now - old->second.poller.next_poll() > context_.config.links.deadline)
    waits_.erase(old);
  Wait& wait = waits_.try_emplace(&node, Wait{StabilityPoller(now, limit, kPolls), now}).first->second;

  auto verdict = StabilityPoller::Verdict::kWaiting;
  if (now >= wait.poller.next_poll()) verdict = wait.poller.on_poll(false, now);
  if (verdict == StabilityPoller::Verdict::kWaiting) return context_.agenda.wake_at(wait.poller.next_poll());
  set_aside(context_, node, unstable, now - wait.began);
  waits_.erase(&node);
}

bool have_stable_links(Ports& ports, const std::vector<const Node*>& members) {
  ports.pair_cables();
  const std::set<const Node*> member_set(members.begin(), members.end());
  for (const Node* node : members) {
    for (const auto& [name, port] : ports.of(*node).ports) {
      if (!ports.is_stable(port) && is_needed(*node, port, member_set)) return false;
    }
  }
  return true;
}

bool can_do_without_bad_ports(const NodeLinks& links) {
  const Node& node = *links.node;
  return !node.config().links &&
         std::ranges::all_of(node.record().unstable_ports(), [&](const std::string& name) {
           const auto port = links.ports.find(name);
           const Node* far = port == links.ports.end() ? nullptr : port->second.far_node;
           return far != nullptr &&
                  (!takes_work(*far, false) || (far->has_unstable_ports() && node.name() < far->name()));
         });
}

void readmit_settled_nodes(Context& context, Nodes& nodes, Ports& ports) {
  for (Node& node : nodes) {
    if (!node.has_unstable_ports() || !node.health().is_up()) continue;
    // If the node stays unstable, the scheduler needs its ports' far ends.
    ports.pair_cables();
    const auto& known = ports.of(node).ports;
    const auto is_settled = [&](const std::string& name) {
      const auto port = known.find(name);
      return port == known.end() || !is_watched(node, port->second) || ports.is_stable(port->second);
    };
    if (!std::ranges::all_of(node.record().unstable_ports(), is_settled)) continue;
    node.end_instability();
    context.events.add("node.up", Level::kInfo, node.name(),
                       fmt::format("{} takes work again: its links have been quiet for {}", node.name(),
                                   format_duration(context.config.links.stable_for)));
  }
}

}  // namespace sc
