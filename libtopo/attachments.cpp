#include "libtopo/attachments.hpp"

#include <algorithm>
#include <array>

#include "libbase/text/address.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

using Candidates = std::map<std::string, Attachment>;  // The interfaces of one host, by name.

// A DGX Spark reaches each port over two PCIe links, in the domains 0000 and 0002.
struct SparkTwin {
  std::string_view interface;
  std::string_view pci_address;
  unsigned connector;
};

constexpr std::array kSparkTwins{
    SparkTwin{"enp1s0f0np0", "0000:01:00.0", 0}, SparkTwin{"enP2p1s0f0np0", "0002:01:00.0", 0},
    SparkTwin{"enp1s0f1np1", "0000:01:00.1", 1}, SparkTwin{"enP2p1s0f1np1", "0002:01:00.1", 1}};

const SparkTwin* find_twin(std::string_view text, std::string_view SparkTwin::* field) {
  const auto* const found = std::ranges::find(kSparkTwins, text, field);
  return found == kSparkTwins.end() ? nullptr : found;
}

const SparkTwin* as_spark_twin(const Attachment& one) {
  if (!one.device || one.device->pci_address.empty())
    return find_twin(one.where.interface, &SparkTwin::interface);
  return is_in_spark_slot(*one.device) ? find_twin(one.device->pci_address, &SparkTwin::pci_address) : nullptr;
}

Words routable_addresses(const Interface* interface) {
  Words addresses = interface ? interface->addresses.value_or(Words{}) : Words{};
  std::erase_if(addresses,
                [](const std::string& address) { return is_link_local(address) || !subnet_of(address); });
  return addresses;
}

void fill_addresses(Attachment& one) {
  one.addresses = routable_addresses(one.live);
  if (one.addresses.empty()) one.addresses = routable_addresses(one.planned);
  for (const auto& address : one.addresses) {
    const bool stands_alone = address.ends_with(is_ipv4(address) ? "/32" : "/128");
    const std::string subnet = *subnet_of(address);
    if (!stands_alone && std::ranges::count(one.subnets, subnet) == 0) one.subnets.push_back(subnet);
  }
}

bool could_carry_rdma(const Interface& interface) {
  constexpr std::array<std::string_view, 5> kKinds{"", "ethernet", "infiniband", "bond", "vlan"};
  return std::ranges::count(kKinds, interface.kind) > 0;
}

// Picks the interfaces with an RDMA port or, if there are none, those in netplan. This leaves management
// networks out wherever something tells them from the fabric.
std::vector<Attachment> pick_attachments(const Candidates& candidates) {
  const auto pick = [&](auto belongs) {
    std::vector<Attachment> picked;
    for (const auto& [name, one] : candidates) {
      if (belongs(one)) picked.push_back(one);
    }
    return picked;
  };
  const bool is_spark = std::ranges::any_of(candidates, [](const auto& entry) {
    const SparkTwin* twin = as_spark_twin(entry.second);
    return twin && twin->pci_address.starts_with("0002");
  });
  auto picked = pick([&](const Attachment& one) { return one.port || (is_spark && as_spark_twin(one)); });
  if (!picked.empty()) return picked;
  const auto is_planned = [](const Attachment& one) { return one.planned && could_carry_rdma(*one.planned); };
  picked = pick([&](const Attachment& one) {
    return is_planned(one) && (one.planned->link_local || !routable_addresses(one.planned).empty());
  });
  return picked.empty() ? pick(is_planned) : picked;
}

void add_connectors(const std::string& host, Candidates& candidates, std::vector<Connector>& connectors) {
  for (auto& [name, one] : candidates) one.where = {host, name};
  // Twins get the same key, and the one in domain 0000 comes first.
  std::map<std::string, Connector> by_key;
  for (auto& one : pick_attachments(candidates)) {
    fill_addresses(one);
    const SparkTwin* twin = as_spark_twin(one);
    Connector& connector = by_key[twin ? std::to_string(twin->connector) : one.where.interface];
    connector.insert(twin && twin->pci_address.starts_with("0000") ? connector.begin() : connector.end(),
                     std::move(one));
  }
  for (auto& [key, connector] : by_key) {
    for (Attachment& one : connector) one.connector = connectors.size();
    connectors.push_back(std::move(connector));
  }
}

}  // namespace

bool Attachment::is_infiniband() const {
  if (port && port->link_layer != LinkLayer::kUnknown) return port->link_layer == LinkLayer::kInfiniBand;
  return (live && live->kind == "infiniband") || is_ipoib_name(where.interface);
}

bool Attachment::is_absent() const {
  return planned && !live && !port && host->has_verbs_devices.has_value() && !host->interfaces.empty();
}

bool Attachment::is_down() const {
  if (is_absent() || (port && port->state == PortState::kDown)) return true;
  // InfiniBand works without its IP interface.
  if (!live || (is_infiniband() && addresses.empty())) return false;
  return live->enabled == false || live->carrier == false;
}

unsigned Attachment::planned_mtu() const {
  constexpr unsigned kEthernetDefault = 1500;
  if (!planned) return 0;
  const bool has_default =
      !planned->dhcp && !is_infiniband() && (planned->kind.empty() || planned->kind == "ethernet");
  return planned->mtu == 0 && has_default ? kEthernetDefault : planned->mtu;
}

std::string Attachment::link_local_address() const {
  const Interface* source = live && live->addresses ? live : planned;
  if (!source || !source->addresses) return {};
  const auto found = std::ranges::find_if(*source->addresses, is_link_local);
  return found == source->addresses->end() ? std::string() : *found;
}

std::vector<Connector> find_connectors(const Fabric& fabric) {
  Words order;
  std::map<std::string, Candidates> by_host;
  std::map<std::string, const Host*> hosts;
  const auto candidates_of = [&](const std::string& host) -> Candidates& {
    if (!by_host.contains(host)) order.push_back(host);
    return by_host[host];
  };
  for (const Host& host : fabric.hosts) {
    hosts[host.name] = &host;
    Candidates& candidates = candidates_of(host.name);
    for (const auto& interface : host.interfaces) candidates[interface.name].live = &interface;
    if (!host.netplan) continue;
    for (const auto& interface : *host.netplan) candidates[interface.name].planned = &interface;
  }
  for (const Device& device : fabric.devices) {
    for (const Port& port : device.ports) {
      if (port.netdev.empty()) continue;
      Attachment& one = candidates_of(device.host)[port.netdev];
      one.device = &device;
      one.port = &port;
    }
  }
  std::vector<Connector> connectors;
  for (const auto& host : order) {
    for (auto& [name, one] : by_host[host]) one.host = hosts[host];
    add_connectors(host, by_host[host], connectors);
  }
  return connectors;
}

bool is_in_spark_slot(const Device& device) {
  // Larger Grace machines have whole adapters at the same addresses, on wider links.
  constexpr unsigned kSparkLanes = 4;
  return device.pcie.width <= kSparkLanes && find_twin(device.pci_address, &SparkTwin::pci_address) != nullptr;
}

bool is_ipv4(std::string_view address) { return address.find(':') == std::string_view::npos; }

bool is_link_local(std::string_view address) { return address.starts_with("169.254."); }

}  // namespace sc::topo
