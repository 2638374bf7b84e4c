#include "scfabric/survey/sysfs_fabric.hpp"

#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>

#include "libbase/os/sysfs.hpp"
#include "libtopo/names.hpp"
#include "scfabric/survey/rises.hpp"

namespace sc {
namespace {

using namespace sysfs;
using namespace topo;

std::optional<unsigned> read_hex(const Path& file) {
  const auto number = parse_guid(read_text(file));
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

unsigned read_small(const Path& file) { return parse_number<unsigned>(read_text(file)).value_or(0); }

std::string uevent_value(const Path& folder, const std::string& key) {
  const std::string text = read_text(folder / "uevent");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(key + "=")) return std::string(line.substr(key.size() + 1));
  }
  return {};
}

Counters read_counters(const Path& folder, const auto& names) {
  Counters counters;
  for (const auto& entry : names) {
    const Path name = entry;
    if (const auto count = read_count(folder / name)) counters[name.filename()] = *count;
  }
  return counters;
}

// The entries whose names are numbers, in order.
std::vector<unsigned> numbered_entries(const Path& folder) {
  std::vector<unsigned> numbers;
  for (const auto& name : list_folder(folder)) {
    if (const auto number = parse_number<unsigned>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// "40 Gb/sec (4X QDR)". Old kernels name no speed for SDR.
Signalling signalling_in(const std::string& rate) {
  const auto open = rate.find('(');
  if (open == std::string::npos || !rate.ends_with(')')) return {};
  std::string text = rate.substr(open + 1, rate.size() - open - 2);
  std::erase(text, ' ');
  return parse_signalling(text.ends_with('X') ? text + "SDR" : text).value_or(Signalling{});
}

std::vector<Gid> read_gids(const Path& port) {
  std::vector<Gid> gids;
  for (const unsigned index : numbered_entries(port / "gids")) {
    const std::string name = std::to_string(index);
    const std::string value = read_text(port / "gids" / name);
    // An unused entry is zero, but for InfiniBand's subnet prefix.
    if (value.empty() || value.ends_with("0000:0000:0000:0000")) continue;
    gids.push_back(
        {index, value, read_text(port / "gid_attrs/types" / name), read_text(port / "gid_attrs/ndevs" / name)});
  }
  return gids;
}

Port read_port(const Path& device, unsigned number) {
  const Path folder = device / "ports" / std::to_string(number);
  Port port{.number = number, .state = parse_port_state(read_text(folder / "state"))};
  const std::string physical = read_text(folder / "phys_state");  // "5: LinkUp"
  port.physical_state = trim(split(physical, ':').back());
  port.link_layer = parse_link_layer(read_text(folder / "link_layer"));
  port.netdev = netdev_under(device, std::to_string(number));
  port.gids = read_gids(folder);
  port.counters = read_counters(folder, kRdmaErrors);
  if (const auto downed = read_link_downed(folder)) port.counters["link_downed"] = *downed;
  const std::string rate = read_text(folder / "rate");
  port.rate_gbps = leading_number(rate);
  if (port.link_layer == LinkLayer::kEthernet) return port;
  port.signalling = signalling_in(rate);
  port.lid = read_hex(folder / "lid");
  port.manager_lid = read_hex(folder / "sm_lid");
  if (!port.gids.empty()) {
    // The second half of the first GID.
    const std::string& gid = port.gids.front().value;
    port.guid = parse_guid(gid.substr(gid.size() / 2)).value_or(Guid{});
  }
  return port;
}

PcieLink read_pcie(const Path& function, const std::string& which) {
  return {leading_number(read_text(function / (which + "_link_speed"))),
          read_small(function / (which + "_link_width"))};
}

std::string read_pci_address(const Path& function) {
  if (std::string address = uevent_value(function, "PCI_SLOT_NAME"); !address.empty()) return address;
  std::error_code not_a_link;
  const std::string name = std::filesystem::read_symlink(function, not_a_link).filename();
  return std::ranges::count(name, ':') == 2 ? name : "";
}

Device read_device(const Path& folder, const std::string& host) {
  Device device{.guid = parse_guid(read_text(folder / "node_guid")).value_or(Guid{}),
                .system_guid = parse_guid(read_text(folder / "sys_image_guid")).value_or(Guid{}),
                .name = folder.filename(),
                .description = read_text(folder / "node_desc"),
                .host = host,
                .model = read_text(folder / "hca_type"),
                .firmware = read_text(folder / "fw_ver"),
                .pci_address = read_pci_address(folder / "device"),
                .pcie = read_pcie(folder / "device", "current"),
                .best_pcie = read_pcie(folder / "device", "max")};
  for (const unsigned number : numbered_entries(folder / "ports"))
    device.ports.push_back(read_port(folder, number));
  device.port_count = static_cast<unsigned>(device.ports.size());
  return device;
}

std::string read_kind(const Path& folder) {
  const unsigned type = read_small(folder / "type");
  if (type == ARPHRD_LOOPBACK) return "loopback";
  if (type == ARPHRD_INFINIBAND) return "infiniband";
  const std::string kind = uevent_value(folder, "DEVTYPE");
  if (kind == "wlan" || is_there(folder / "phy80211")) return "wifi";
  return kind.empty() && type == ARPHRD_ETHER ? "ethernet" : kind;
}

Interface read_interface(const Path& folder) {
  Interface interface{.name = folder.filename(),
                      .kind = read_kind(folder),
                      .mac = read_text(folder / "address"),
                      .mtu = read_small(folder / "mtu"),
                      .rate_gbps = parse_number<int>(read_text(folder / "speed")).value_or(0) / 1000.0,
                      .counters = read_counters(folder, kEthernetErrors)};
  interface.rate_gbps = std::max(interface.rate_gbps, 0.0);
  if (const auto flags = read_hex(folder / "flags")) interface.enabled = (*flags & IFF_UP) != 0;
  // The read fails on a device that is switched off.
  const auto carrier = read_count(folder / "carrier");
  if (carrier || interface.enabled == false) interface.carrier = carrier == 1U;
  interface.counters.merge(read_counters(folder, std::array{"carrier_changes"}));
  return interface;
}

// A folder that is missing has nothing to show, but one that is closed to us hides something.
Words list_class(const Path& folder, Words& gaps) {
  if (access(folder.c_str(), R_OK | X_OK) != 0 && errno != ENOENT) {
    gaps.push_back(fmt::format("{} could not be listed: {}.", folder.native(), errno_text(errno)));
  }
  Words names = sorted_names(folder);
  // Such as bonding_masters.
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder / name, ignored);
  });
  return names;
}

void settle_ports(Device& device, const Host& host, Words& gaps) {
  const std::string name = to_text(HostInterface{host.name, device.name});
  if (device.ports.empty()) gaps.push_back(fmt::format("The ports of {} could not be read from sysfs.", name));
  for (Port& port : device.ports) {
    if (port.state == PortState::kUnknown) {
      gaps.push_back(fmt::format("The state of {} port {} could not be read from sysfs.", name, port.number));
    }
    // A RoCE port's own rate is only the nearest that InfiniBand has.
    const auto netdev = std::ranges::find(host.interfaces, port.netdev, &Interface::name);
    if (port.link_layer == LinkLayer::kEthernet && netdev != host.interfaces.end() && netdev->rate_gbps > 0) {
      port.rate_gbps = netdev->rate_gbps;
    }
  }
}

}  // namespace

Fabric read_sysfs(const Path& root, const std::string& host) {
  Fabric fabric{.hosts = {Host{.name = host}}};
  for (const auto& name : list_class(root / "class/net", fabric.gaps)) {
    fabric.hosts.front().interfaces.push_back(read_interface(root / "class/net" / name));
  }
  for (const auto& name : list_class(root / "class/infiniband", fabric.gaps)) {
    fabric.devices.push_back(read_device(root / "class/infiniband" / name, host));
    settle_ports(fabric.devices.back(), fabric.hosts.front(), fabric.gaps);
  }
  return fabric;
}

void add_rises(Fabric& later, const Fabric& earlier, Duration apart) {
  const auto compare = [&](auto& now, const auto& before, auto key) {
    for (auto& one : now) {
      const auto old = std::ranges::find(before, one.*key, key);
      if (old == before.end()) continue;
      one.rises = rises_between(old->counters, one.counters);
      if (!one.rises.empty()) one.watched_seconds = in_seconds(apart);
    }
  };
  compare(later.hosts.front().interfaces, earlier.hosts.front().interfaces, &Interface::name);
  for (Device& device : later.devices) {
    const auto old = std::ranges::find(earlier.devices, device.name, &Device::name);
    if (old != earlier.devices.end()) compare(device.ports, old->ports, &Port::number);
  }
}

}  // namespace sc
