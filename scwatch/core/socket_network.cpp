#include "scwatch/core/socket_network.hpp"

#include <algorithm>
#include <ranges>

#include "scwatch/core/node.hpp"

namespace sc {
namespace {

using Nodes = std::vector<const Node*>;

// One address of one interface.
struct Attachment {
  const Node* node;
  const pb::Interface* interface;
  std::string with_prefix;
  std::string address;
};

// Each node's attachment to one network.
using Network = std::map<const Node*, Attachment>;

// The nodes of one host have all its addresses in common.
bool are_one_host(const Node& one, const Node& other) {
  const auto kernel_of = [](const Node& node) { return split(node.boot_id, '/').front(); };
  return &one == &other || (!kernel_of(one).empty() && kernel_of(one) == kernel_of(other));
}

// An address that two hosts have, such as docker0's, leads to neither. Nor does any other on its subnet.
std::map<std::string, Network> find_subnets(const Nodes& nodes) {
  std::map<std::string, Network> subnets;
  std::map<std::string, const Node*> holders;
  std::set<std::string> private_subnets;
  for (const Node* node : nodes) {
    for (const pb::Interface& interface : node->interfaces) {
      for (const std::string& text : interface.addresses()) {
        const auto subnet = subnet_of(text);
        if (!subnet) continue;
        const std::string address = text.substr(0, text.find('/'));
        if (!are_one_host(*holders.try_emplace(address, node).first->second, *node))
          private_subnets.insert(*subnet);
        subnets[*subnet].try_emplace(node, Attachment{node, &interface, text, address});
      }
    }
  }
  for (const auto& subnet : private_subnets) subnets.erase(subnet);
  return subnets;
}

bool is_configured(const Attachment& attachment) {
  return std::ranges::count(attachment.node->config.addresses, attachment.address, &Address::host) > 0;
}

bool carries_heartbeats(const Attachment& attachment) {
  return std::ranges::any_of(attachment.node->paths | std::views::values, [&](const NodePath& path) {
    return path.up && path.device == attachment.interface->name();
  });
}

bool is_on_a_port(const Attachment& attachment) {
  return std::ranges::any_of(attachment.node->ports | std::views::values, [&](const PortWatch& port) {
    return std::ranges::count(port.report.addresses(), attachment.with_prefix) > 0;
  });
}

// The greater, the better for data. A virtual interface may claim any rate and lead nowhere, so it comes last
// unless something shows that it works.
auto speed_of(const Attachment& attachment, bool is_proven) {
  const bool is_link_local = attachment.address.starts_with("169.254.");
  const bool is_ipv4 = attachment.address.find(':') == std::string::npos;
  return std::tuple(!is_link_local, is_proven || is_configured(attachment) || is_on_a_port(attachment), is_ipv4,
                    !attachment.interface->wireless(), attachment.interface->rate_mbps());
}

// Null if there is no subnet that all these nodes are on.
const Network* best_subnet(const std::map<std::string, Network>& subnets, const Nodes& nodes,
                           bool config_comes_first) {
  const auto merit = [&](const Network* subnet) {
    const Attachment& first = subnet->at(nodes.front());
    const bool is_proven = std::ranges::any_of(*subnet | std::views::values, carries_heartbeats);
    return std::tuple(config_comes_first && is_configured(first), speed_of(first, is_proven),
                      is_configured(first));
  };
  std::vector<const Network*> shared;
  for (const Network& subnet : subnets | std::views::values) {
    if (std::ranges::all_of(nodes, [&](const Node* node) { return subnet.contains(node); }))
      shared.push_back(&subnet);
  }
  return shared.empty() ? nullptr : std::ranges::max(shared, {}, merit);
}

// The attachment by which a node reaches the watcher at this address. On the watcher's own host the path is
// loopback, so there it is the attachment by which the others reach it.
std::optional<Attachment> attachment_towards(const std::map<std::string, Network>& subnets, const Node& node,
                                             const std::string& watcher_address) {
  const auto paths = node.paths | std::views::values;
  const auto path = std::ranges::find_if(paths, [&](const NodePath& one) {
    return one.up && one.transport == "tcp" && one.address == watcher_address;
  });
  if (path == paths.end()) return {};
  std::vector<Attachment> candidates;
  for (const Network& subnet : subnets | std::views::values) {
    const auto found = subnet.find(&node);
    if (found != subnet.end() && ((*path).device == "lo" || (*path).device == found->second.interface->name()))
      candidates.push_back(found->second);
  }
  if (candidates.empty()) return {};
  const std::string watcher_host = parse_address(watcher_address, kWatchPort).value_or(Address()).host;
  return std::ranges::max(candidates, {}, [&](const Attachment& one) {
    const bool is_a_cable =
        node.ports.contains(one.interface->name()) && node.ports.at(one.interface->name()).far_node != nullptr;
    return std::tuple(one.address == watcher_host, is_configured(one), !is_a_cable, speed_of(one, false));
  });
}

// Nodes on different subnets that all reach the watcher at one address are on one routed network.
Network routed_network(const std::map<std::string, Network>& subnets, const Nodes& nodes) {
  for (const NodePath& path : nodes.front()->paths | std::views::values) {
    Network network;
    for (const Node* node : nodes) {
      const auto attachment = attachment_towards(subnets, *node, path.address);
      if (!attachment) break;
      network.emplace(node, *attachment);
    }
    if (network.size() == nodes.size()) return network;
  }
  return {};
}

// The other nodes must be able to reach it, so a loopback address serves only if they all have one.
std::string configured_master(const Nodes& nodes) {
  const Node& first = *nodes.front();
  const auto routable = std::ranges::find_if_not(first.config.addresses, &Address::is_loopback);
  if (routable != first.config.addresses.end()) return routable->host;
  return are_on_loopback(nodes) ? first.config.addresses.front().host : first.record.host_name();
}

}  // namespace

bool are_on_loopback(const Nodes& nodes) {
  return std::ranges::all_of(nodes,
                             [](const Node* node) { return node->config.addresses.front().is_loopback(); });
}

SocketNetwork choose_socket_network(const Nodes& nodes) {
  SocketNetwork chosen{.master_hosts = Words(nodes.size(), configured_master(nodes))};
  if (nodes.size() == 1 || are_on_loopback(nodes)) return chosen;

  const auto subnets = find_subnets(nodes);
  const Network* shared = best_subnet(subnets, nodes, true);
  const Network meeting = shared != nullptr ? *shared : routed_network(subnets, nodes);
  const Network& fastest = shared != nullptr ? *best_subnet(subnets, nodes, false) : meeting;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const Node* node = nodes[index];
    if (!meeting.empty()) {
      chosen.master_hosts[index] = meeting.at(nodes.front()).address;
      chosen.interfaces.push_back(meeting.at(node).interface->name());
      chosen.fastest_interfaces.push_back(fastest.at(node).interface->name());
    } else if (const Network* cable = best_subnet(subnets, {nodes.front(), node}, true)) {
      chosen.master_hosts[index] = cable->at(nodes.front()).address;
    }
  }
  return chosen;
}

}  // namespace sc
