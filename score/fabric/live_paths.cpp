#include "score/fabric/live_paths.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libbase/text/address.hpp"
#include "libtopo/groups.hpp"
#include "libtopo/layout.hpp"

namespace sc {
namespace {

using namespace topo;
using Network = std::vector<PathEnd>;

// Orders the ends so that the hosts take turns, which puts neighbours in the circle on different hosts.
Network interleave_hosts(const Network& ends) {
  std::map<std::string, std::size_t> seen;
  std::multimap<std::size_t, PathEnd> by_turn;
  for (const PathEnd& end : ends) by_turn.emplace(seen[end.where.host]++, end);
  Network circle;
  for (const auto& [turn, end] : by_turn) circle.push_back(end);
  return circle;
}

template <typename Key>
std::vector<FabricPath> pair_neighbours(const std::map<Key, Network>& networks) {
  std::vector<FabricPath> paths;
  for (const auto& [key, ends] : networks) {
    const Network circle = interleave_hosts(ends);
    for (std::size_t index = 0; index < (circle.size() == 2 ? 1 : circle.size()); ++index) {
      const PathEnd& end = circle[index];
      const PathEnd* next = &circle[(index + 1) % circle.size()];
      // If one host has more ports than any other, its last ones are paired with the first port of another
      // host.
      if (next->where.host == end.where.host && circle.size() > 1)
        next = &circle[circle[0].where.host == end.where.host ? 1 : 0];
      const bool is_repeat = index > 0 && !paths.empty() && paths.back().a.where == next->where &&
                             paths.back().b.where == end.where;
      const bool is_duplicate_address = !end.address.empty() && end.address == next->address;
      if (next->where.host != end.where.host && !is_repeat && !is_duplicate_address)
        paths.push_back({end, *next});
    }
  }
  return paths;
}

// Returns the interface's IPv4 addresses, or else its IPv6 ones, or else its link-local one.
Words best_addresses(const Interface& interface) {
  std::map<int, Words> by_rank;
  for (const auto& address : interface.addresses.value_or(Words{})) {
    if (subnet_of(address)) by_rank[is_link_local(address) ? 2 : int{!is_ipv4(address)}].push_back(address);
  }
  return by_rank.empty() ? Words{} : by_rank.begin()->second;
}

PathEnd end_at(const Attachment& one, const std::string& address, std::size_t twins) {
  PathEnd end{.where = one.where, .address = address.substr(0, address.find('/')), .mtu = one.live->mtu};
  if (one.port == nullptr || one.is_infiniband()) return end;
  end.device = one.device->name;
  end.port = one.port->number;
  end.usable_gbps = one.port->rate_gbps / static_cast<double>(twins);
  return end;
}

HostInterface place_of(const Device& device, const Port& port) {
  const bool is_roce = port.link_layer == LinkLayer::kEthernet && !port.netdev.empty();
  return {device.host, is_roce ? port.netdev : fmt::format("{}:{}", device.name, port.number)};
}

// Numbers each linked port by its subnet. A switch joins its ports, and an adapter does not.
std::map<LinkEnd, std::size_t> infiniband_subnets(const Fabric& fabric) {
  std::map<Guid, std::optional<std::size_t>> first_link_of_switch;
  for (const Device& device : fabric.devices) {
    if (device.kind == Device::Kind::kSwitch) first_link_of_switch[device.guid];
  }
  Groups groups(fabric.links.size());
  std::map<LinkEnd, std::size_t> subnets;
  for (std::size_t link = 0; link < fabric.links.size(); ++link) {
    for (const LinkEnd& end : {fabric.links[link].a, fabric.links[link].b}) {
      subnets[end] = link;
      const auto found = first_link_of_switch.find(end.device);
      if (found == first_link_of_switch.end()) continue;
      found->second = found->second.value_or(link);
      groups.join(*found->second, link);
    }
  }
  for (auto& [end, subnet] : subnets) subnet = groups.leader_of(subnet);
  return subnets;
}

std::vector<FabricPath> infiniband_paths(const Fabric& fabric) {
  const auto subnets = infiniband_subnets(fabric);
  // Where a subnet could not be explored, its manager's LID is all that tells it from another.
  std::map<std::pair<bool, std::size_t>, Network> networks;
  for (const Device& device : fabric.devices) {
    for (const Port& port : device.ports) {
      if (device.name.empty() || port.link_layer != LinkLayer::kInfiniBand || port.state != PortState::kActive)
        continue;
      const auto subnet = subnets.find({device.guid, port.number});
      const bool is_explored = subnet != subnets.end();
      networks[{is_explored, is_explored ? subnet->second : port.manager_lid.value_or(0)}].push_back(
          {.where = place_of(device, port),
           .device = device.name,
           .port = port.number,
           .usable_gbps = port.rate_gbps});
    }
  }
  return pair_neighbours(networks);
}

}  // namespace

std::vector<FabricPath> ip_paths(const Fabric& fabric) {
  const Layout layout(fabric);
  // Link-local addresses are all in one subnet, so the segment is part of the key.
  std::map<std::pair<std::size_t, std::string>, Network> networks;
  for (std::size_t index = 0; index < layout.connectors.size(); ++index) {
    for (const Attachment& one : layout.connectors[index]) {
      if (one.live == nullptr || one.is_down()) continue;
      for (const auto& address : best_addresses(*one.live)) {
        networks[{layout.addressed.segment_of[index], subnet_of(address).value_or("")}].push_back(
            end_at(one, address, layout.connectors[index].size()));
      }
    }
  }
  return pair_neighbours(networks);
}

std::vector<FabricPath> rdma_paths(const Fabric& fabric) {
  std::vector<FabricPath> paths = ip_paths(fabric);
  std::erase_if(paths, [](const FabricPath& path) { return path.a.device.empty() || path.b.device.empty(); });
  std::ranges::move(infiniband_paths(fabric), std::back_inserter(paths));
  return paths;
}

std::vector<HostInterface> rdma_ports(const Fabric& fabric) {
  std::vector<HostInterface> ports;
  for (const Device& device : fabric.devices) {
    // Only a node's own survey knows the name of a device.
    if (device.name.empty()) continue;
    for (const Port& port : device.ports) ports.push_back(place_of(device, port));
  }
  return ports;
}

}  // namespace sc
