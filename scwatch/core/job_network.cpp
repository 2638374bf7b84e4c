#include "scwatch/core/job_network.hpp"

#include <algorithm>
#include <ranges>

#include "scwatch/core/node.hpp"
#include "scwatch/core/socket_network.hpp"

namespace sc {
namespace {

using Nodes = std::vector<const Node*>;

constexpr int kNcclsOwnPrefix = 24;

auto up_ports(const Node& node) {
  return node.ports | std::views::values |
         std::views::filter([](const PortWatch& port) { return port.report.up(); });
}

struct RdmaPorts {
  std::vector<std::vector<const PortWatch*>> of_node;
  bool are_direct_cables = true;
};

// Those that can lead to another member. NCCL cannot mix link layers, so InfiniBand wins where all have it.
RdmaPorts usable_rdma_ports(const Nodes& nodes) {
  const bool infiniband = std::ranges::all_of(nodes, [](const Node* node) {
    return std::ranges::any_of(up_ports(*node), [](const PortWatch& port) { return port.report.infiniband(); });
  });
  const std::set<const Node*> members(nodes.begin(), nodes.end());
  RdmaPorts usable;
  for (const Node* node : nodes) {
    auto& ports = usable.of_node.emplace_back();
    for (const PortWatch& port : up_ports(*node)) {
      const pb::Port& report = port.report;
      if (report.rdma_name().empty() || report.infiniband() != infiniband) continue;
      if (!infiniband && (report.addresses().empty() || (port.far_node && !members.contains(port.far_node))))
        continue;
      ports.push_back(&port);
      usable.are_direct_cables = usable.are_direct_cables && !infiniband && port.far_node != nullptr;
    }
  }
  return usable;
}

void warn_of_missing_cable(const Nodes& nodes, const RdmaPorts& rdma, Words& warnings) {
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const Node* other : nodes) {
      if (other == nodes[index] || std::ranges::count(rdma.of_node[index], other, &PortWatch::far_node) > 0)
        continue;
      return warnings.push_back(fmt::format("no cable joins {} and {}, so NCCL has no RDMA path between them",
                                            nodes[index]->name(), other->name()));
    }
  }
}

// NCCL pairs a port with the peer's by comparing this many bits of their IPv4 addresses, 24 unless it is told.
// The longest prefix keeps the cables apart, but the two ends of every cable must still agree in it.
int prefix_that_pairs_ends(const RdmaPorts& rdma) {
  std::map<std::string, Words> cables;
  int longest = 0;
  for (const PortWatch* port : rdma.of_node | std::views::join) {
    for (const std::string& text : port->report.addresses()) {
      const auto subnet = subnet_of(text);
      if (!subnet || text.find(':') != std::string::npos) continue;
      const auto parts = split(text, '/');
      cables[*subnet].emplace_back(parts.front());
      longest = std::max(longest, parse_number<int>(parts.back()).value_or(0));
    }
  }
  const auto ends_agree = [&](const Words& ends) {
    const auto masked = [&](const std::string& end) { return subnet_of(fmt::format("{}/{}", end, longest)); };
    return std::ranges::all_of(ends,
                               [&](const std::string& end) { return masked(end) == masked(ends.front()); });
  };
  while (longest > 0 && !std::ranges::all_of(cables | std::views::values, ends_agree)) --longest;
  return longest == 0 ? kNcclsOwnPrefix : longest;
}

// Behind a switch NCCL finds the ports itself, and a list of ours could only leave good ones out.
void add_rdma_settings(const Nodes& nodes, JobNetwork& network) {
  const RdmaPorts rdma = usable_rdma_ports(nodes);
  if (!rdma.are_direct_cables) return;
  if (std::ranges::any_of(rdma.of_node, [](const auto& ports) { return ports.empty(); })) return;
  Words ring_settings;
  if (nodes.size() > 2) {
    warn_of_missing_cable(nodes, rdma, network.warnings);
    ring_settings = {"NCCL_IB_SUBNET_AWARE_ROUTING=1", "NCCL_IB_MERGE_NICS=0", "NCCL_NET_PLUGIN=none"};
    if (const int prefix = prefix_that_pairs_ends(rdma); prefix != kNcclsOwnPrefix)
      ring_settings.push_back(fmt::format("NCCL_IB_SUBNET_PREFIX_LEN={}", prefix));
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    Words names;
    for (const PortWatch* port : rdma.of_node[index]) names.push_back(port->report.rdma_name());
    Words& settings = network.members[index].settings;
    // The second "=" asks for exact names: mlx5_1 would match mlx5_10 too.
    settings.push_back("NCCL_IB_HCA==" + join(names, ","));
    settings.insert(settings.end(), ring_settings.begin(), ring_settings.end());
  }
}

}  // namespace

JobNetwork plan_job_network(const Nodes& nodes) {
  const SocketNetwork sockets = choose_socket_network(nodes);
  JobNetwork network;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    JobNetwork::Member& member = network.members.emplace_back();
    member.master_host = sockets.master_hosts[index];
    if (sockets.interfaces.empty()) continue;
    // Left to itself, Open MPI sends large messages over every interface, docker0 too, and then hangs.
    member.settings = {"NCCL_SOCKET_IFNAME==" + sockets.interfaces[index],
                       "GLOO_SOCKET_IFNAME=" + sockets.interfaces[index],
                       "OMPI_MCA_btl_tcp_if_include=" + sockets.fastest_interfaces[index]};
  }
  if (nodes.size() == 1 || are_on_loopback(nodes)) return network;
  if (sockets.interfaces.empty()) {
    network.warnings.emplace_back(
        "no network is known that all the job's nodes share, which NCCL and Gloo need for their sockets; if "
        "there is one, set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME");
  }
  add_rdma_settings(nodes, network);
  return network;
}

}  // namespace sc
