#include "scfabric/survey/sysfs_fabric.hpp"

#include <algorithm>

#include "libbase/os/sysfs.hpp"
#include "libtopo/names.hpp"
#include "scfabric/survey/rises.hpp"

namespace sc {
namespace {

using namespace topo;

// Reads a rate such as "40 Gb/sec (4X QDR)". Old kernels name no speed for SDR.
Signalling signalling_in(const std::string& rate) {
  const auto open = rate.find('(');
  if (open == std::string::npos || !rate.ends_with(')')) return {};
  std::string text = rate.substr(open + 1, rate.size() - open - 2);
  std::erase(text, ' ');
  return parse_signalling(text.ends_with('X') ? text + "SDR" : text).value_or(Signalling{});
}

Interface to_interface(const std::string& name, const sysfs::NetDevice& device) {
  Interface interface{.name = name,
                      .kind = device.kind,
                      .mac = device.mac,
                      .enabled = device.enabled,
                      .carrier = device.carrier,
                      .mtu = device.mtu,
                      .rate_gbps = device.speed_mbps / 1000.0,
                      .counters = device.errors};
  if (!device.carrier.has_value() && device.enabled == false) interface.carrier = false;
  if (device.carrier_changes) interface.counters["carrier_changes"] = *device.carrier_changes;
  return interface;
}

Port to_port(const sysfs::RdmaPort& found, const Host& host) {
  Port port{.number = found.number,
            .state = parse_port_state(found.state),
            .physical_state = std::string(trim(split(found.physical_state, ':').back())),
            .link_layer = parse_link_layer(found.link_layer),
            .rate_gbps = sysfs::leading_number(found.rate),
            .netdev = found.netdev,
            .counters = found.errors};
  for (const sysfs::Gid& gid : found.gids) port.gids.push_back({gid.index, gid.value, gid.type, gid.netdev});
  if (found.link_downed) port.counters["link_downed"] = *found.link_downed;
  if (port.link_layer == LinkLayer::kEthernet) {
    // A RoCE port's own rate is only the nearest that InfiniBand has.
    const auto netdev = std::ranges::find(host.interfaces, port.netdev, &Interface::name);
    if (netdev != host.interfaces.end() && netdev->rate_gbps > 0) port.rate_gbps = netdev->rate_gbps;
    return port;
  }
  port.signalling = signalling_in(found.rate);
  port.lid = found.lid;
  port.manager_lid = found.manager_lid;
  if (!port.gids.empty()) {
    // The port's GUID is the second half of its first GID.
    const std::string& gid = port.gids.front().value;
    port.guid = parse_guid(gid.substr(gid.size() / 2)).value_or(Guid{});
  }
  return port;
}

Device to_device(const sysfs::RdmaDevice& found, const Host& host, Words& gaps) {
  Device device{.guid = parse_guid(found.guid).value_or(Guid{}),
                .system_guid = parse_guid(found.system_guid).value_or(Guid{}),
                .name = found.name,
                .description = found.description,
                .host = host.name,
                .model = found.model,
                .firmware = found.firmware,
                .pci_address = found.pci_address,
                .pcie = {found.pcie.gigatransfers, found.pcie.width},
                .best_pcie = {found.best_pcie.gigatransfers, found.best_pcie.width},
                .port_count = static_cast<unsigned>(found.ports.size())};
  const std::string name = to_text(HostInterface{host.name, device.name});
  if (found.ports.empty()) gaps.push_back(fmt::format("The ports of {} could not be read from sysfs.", name));
  for (const sysfs::RdmaPort& port : found.ports) {
    device.ports.push_back(to_port(port, host));
    if (device.ports.back().state == PortState::kUnknown)
      gaps.push_back(fmt::format("The state of {} port {} could not be read from sysfs.", name, port.number));
  }
  return device;
}

}  // namespace

Fabric read_sysfs(const Path& root, const std::string& host) {
  const sysfs::Devices found = sysfs::read_inventory(root);
  Fabric fabric{.hosts = {Host{.name = host}}, .gaps = found.problems};
  for (const auto& [name, device] : found.net)
    fabric.hosts.front().interfaces.push_back(to_interface(name, device));
  for (const auto& device : found.rdma)
    fabric.devices.push_back(to_device(device, fabric.hosts.front(), fabric.gaps));
  return fabric;
}

void add_rises(Fabric& later, const Fabric& earlier, Duration apart) {
  const auto compare = [&](auto& now, const auto& before, auto key) {
    for (auto& one : now) {
      const auto old = std::ranges::find(before, one.*key, key);
      if (old != before.end()) note_rises(one, old->counters, apart);
    }
  };
  compare(later.hosts.front().interfaces, earlier.hosts.front().interfaces, &Interface::name);
  for (Device& device : later.devices) {
    const auto old = std::ranges::find(earlier.devices, device.name, &Device::name);
    if (old != earlier.devices.end()) compare(device.ports, old->ports, &Port::number);
  }
}

}  // namespace sc
