// Keeps the ports that the nodes report, announces their changes, and pairs the two ends of each cable.
#pragma once

#include "scwatch/core/links/subnet_managers.hpp"

namespace sc {

// Returns whether jobs wait for the port. They do if the config names it. If the config names none, they do if
// it has been seen active, or waits for a subnet manager.
bool is_watched(const Node& node, const PortWatch& port);
// Returns words such as "n1:eth1 (to n2:eth0)".
std::string describe_port(const Node& node, const PortWatch& port);

class Ports {
 public:
  // Begins with the ports that were wired when the last watcher ran. None is stable until its node says so.
  Ports(Context& context, const Nodes& nodes, SubnetManagers& managers);

  const NodeLinks& of(const Node& node) const { return links_[node.index()]; }
  const std::vector<NodeLinks>& all() const { return links_; }
  bool is_stable(const PortWatch& port) const;

  void take(Node& node, const pb::Heartbeat& heartbeat);
  // Makes the RDMA ports that are up now the only ones that count as wired.
  void accept_wiring(Node& node) const;
  // Brings each port's far end up to date. Call it before reading one. It is usually free.
  void pair_cables();

 private:
  std::map<std::string, PortWatch>& ports_of(const Node& node) { return links_[node.index()].ports; }
  void take_port(Node& node, pb::Port report, std::int64_t stamp);
  void take_unreported_ports(Node& node, const pb::Heartbeat& heartbeat);
  void doubt_ports(const Node& node);
  void report_change(const Node& node, PortWatch& port, bool state_changed);
  void announce_state(const Node& node, const PortWatch& port, const std::string& remark = "");
  void announce(const Node& node, const PortWatch& port, const std::string& type, const std::string& what);

  Context& context_;
  SubnetManagers& managers_;
  std::vector<NodeLinks> links_;  // By the node's index.
  bool paired_ = false;
};

}  // namespace sc
