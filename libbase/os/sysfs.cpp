#include "libbase/os/sysfs.hpp"

#include <net/if.h>
#include <net/if_arp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace sc::sysfs {
namespace {

// Drops, discards, congestion and retransmissions are left out, because they rise on healthy links. So is
// Ethernet's rx_errors, in which some drivers count overruns.
constexpr std::array kRdmaErrors{"counters/symbol_error", "counters/link_error_recovery",
                                 "counters/port_rcv_errors", "counters/local_link_integrity_errors",
                                 "hw_counters/rx_icrc_encapsulated"};
constexpr std::array kEthernetErrors{"statistics/rx_crc_errors", "statistics/rx_frame_errors"};

enum class Detail : std::uint8_t { kLinkStatus, kInventory };

unsigned read_unsigned(const Path& file) { return parse_number<unsigned>(read_text(file)).value_or(0); }

std::optional<unsigned> read_hex(const Path& file) {
  const std::string text = replace_all(read_text(file), "0x", "");
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string read_uevent(const Path& folder, const std::string& key) {
  const std::string text = read_text(folder / "uevent");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(key + "=")) return std::string(line.substr(key.size() + 1));
  }
  return {};
}

// Each counter may cost a call to the firmware.
ErrorCounters read_errors(const Path& folder, const auto& files) {
  ErrorCounters counters;
  for (const char* file : files) {
    if (const auto count = read_count(folder / file)) counters[Path(file).filename()] = *count;
  }
  return counters;
}

Words sorted_names(const Path& folder) {
  Words names = list_folder(folder);
  std::ranges::sort(names);
  return names;
}

std::vector<unsigned> sorted_numbers(const Path& folder) {
  std::vector<unsigned> numbers;
  for (const auto& name : list_folder(folder)) {
    if (const auto number = parse_number<unsigned>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

// Lists the devices of a class. A missing folder has none, but one that may not be read hides some.
Words list_class(const Path& folder, Words& problems) {
  if (access(folder.c_str(), R_OK | X_OK) != 0 && errno != ENOENT)
    problems.push_back(fmt::format("{} could not be listed: {}.", folder.native(), errno_text(errno)));
  Words names = sorted_names(folder);
  // A plain file, such as bonding_masters, is no device.
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder / name, ignored);
  });
  return names;
}

std::string read_kind(const Path& folder) {
  const unsigned type = read_unsigned(folder / "type");
  if (type == ARPHRD_LOOPBACK) return "loopback";
  if (type == ARPHRD_INFINIBAND) return "infiniband";
  const std::string kind = read_uevent(folder, "DEVTYPE");
  if (kind == "wlan" || is_there(folder / "phy80211")) return "wifi";
  return kind.empty() && type == ARPHRD_ETHER ? "ethernet" : kind;
}

bool is_physical_ethernet(const Path& folder) {
  return is_there(folder / "device") && read_unsigned(folder / "type") == ARPHRD_ETHER &&
         !is_there(folder / "phy80211");
}

// Adds the network device in `folder` to `devices`. For the link status, it leaves out one that does not exist.
void add_net_device(const Path& folder, Detail detail, Devices& devices) {
  const std::uint64_t index = read_count(folder / "ifindex").value_or(0);
  if (index == 0 && detail == Detail::kLinkStatus) return;
  NetDevice& device = devices.net[folder.filename()];
  device.index = index;
  device.carrier_changes = read_count(folder / "carrier_changes");
  // The file operstate would not do, because it can be a second late.
  if (const auto carrier = read_count(folder / "carrier")) device.carrier = *carrier == 1;
  if (detail == Detail::kLinkStatus && device.carrier != true) return;
  device.speed_mbps = read_unsigned(folder / "speed");
  device.errors = read_errors(folder, kEthernetErrors);
  if (detail == Detail::kLinkStatus) return;
  device.kind = read_kind(folder);
  device.mac = read_text(folder / "address");
  device.mtu = read_unsigned(folder / "mtu");
  if (const auto flags = read_hex(folder / "flags")) device.enabled = (*flags & IFF_UP) != 0;
}

// Lists the network devices that have the same PCI function and port as an RDMA port.
Words sibling_netdevs(const Path& device, unsigned number) {
  Words names = sorted_names(device / "device/net");
  std::erase_if(names, [&](const std::string& name) {
    return read_unsigned(device / "device/net" / name / "dev_port") + 1 != number;
  });
  return names;
}

// The first GID names a bond where there is one. Soft-RoCE has only a parent, and iWARP may have neither.
std::string netdev_under(const Path& device, unsigned number) {
  std::string name = read_text(device / "ports" / std::to_string(number) / "gid_attrs/ndevs/0");
  if (name.empty()) name = read_text(device / "parent");
  if (!name.empty()) return name;
  const Words siblings = sibling_netdevs(device, number);
  return siblings.empty() ? "" : siblings.front();
}

std::vector<Gid> read_gids(const Path& port) {
  std::vector<Gid> gids;
  for (const unsigned index : sorted_numbers(port / "gids")) {
    const std::string name = std::to_string(index);
    const std::string value = read_text(port / "gids" / name);
    // An unused entry is zero, except for InfiniBand's subnet prefix.
    if (value.empty() || value.ends_with("0000:0000:0000:0000")) continue;
    gids.push_back(
        {index, value, read_text(port / "gid_attrs/types" / name), read_text(port / "gid_attrs/ndevs" / name)});
  }
  return gids;
}

// Reads an RDMA port. Under a RoCE port it first adds the network device to `devices`, unless that is there
// already.
RdmaPort read_port(const Path& root, const Path& device, unsigned number, Detail detail, Devices& devices) {
  const Path folder = device / "ports" / std::to_string(number);
  const bool reads_all = detail == Detail::kInventory;
  RdmaPort port{.number = number, .link_layer = read_text(folder / "link_layer")};
  const bool is_roce = port.link_layer == "Ethernet";
  if (is_roce || reads_all) port.netdev = netdev_under(device, number);
  if (!is_roce) port.ipoib_netdevs = sibling_netdevs(device, number);
  auto netdev = devices.net.end();
  if (!reads_all && !port.netdev.empty() && !devices.net.contains(port.netdev)) {
    add_net_device(root / "class/net" / port.netdev, detail, devices);
    netdev = devices.net.find(port.netdev);
  }
  port.link_downed = read_count(folder / "counters/link_downed");
  if (!port.link_downed) port.link_downed = read_count(folder / "hw_counters/link_downed");
  port.state = read_text(folder / "state");
  // A network device that was read for this port gives the better rate, and its carrier is part of the link.
  const bool has_netdev = netdev != devices.net.end();
  const bool is_up = is_active(port) && (!has_netdev || netdev->second.carrier == true);
  if (!has_netdev && (reads_all || !port.state.empty())) port.rate = read_text(folder / "rate");
  if (reads_all || is_up) port.errors = read_errors(folder, kRdmaErrors);
  // A port without a state is being removed, so its network device is no longer a RoCE one.
  if (has_netdev && port.state.empty()) devices.net.erase(netdev);
  if (!reads_all) return port;
  port.physical_state = read_text(folder / "phys_state");
  port.lid = read_hex(folder / "lid");
  port.manager_lid = read_hex(folder / "sm_lid");
  port.gids = read_gids(folder);
  return port;
}

PcieLink read_pcie(const Path& function, const std::string& which) {
  return {leading_number(read_text(function / (which + "_link_speed"))),
          read_unsigned(function / (which + "_link_width"))};
}

std::string read_pci_address(const Path& function) {
  if (std::string address = read_uevent(function, "PCI_SLOT_NAME"); !address.empty()) return address;
  const std::string name = link_target(function).filename();
  return std::ranges::count(name, ':') == 2 ? name : "";
}

void add_rdma_device(const Path& root, const std::string& name, Detail detail, Devices& devices) {
  const Path folder = root / "class/infiniband" / name;
  RdmaDevice& device = devices.rdma.emplace_back(RdmaDevice{.name = name, .instance = device_instance(folder)});
  for (const unsigned number : sorted_numbers(folder / "ports"))
    device.ports.push_back(read_port(root, folder, number, detail, devices));
  if (detail == Detail::kLinkStatus) return;
  device.guid = read_text(folder / "node_guid");
  device.system_guid = read_text(folder / "sys_image_guid");
  device.description = read_text(folder / "node_desc");
  device.model = read_text(folder / "hca_type");
  device.firmware = read_text(folder / "fw_ver");
  device.pci_address = read_pci_address(folder / "device");
  device.pcie = read_pcie(folder / "device", "current");
  device.best_pcie = read_pcie(folder / "device", "max");
}

}  // namespace

Devices read_inventory(const Path& root) {
  Devices devices;
  for (const auto& name : list_class(root / "class/net", devices.problems))
    add_net_device(root / "class/net" / name, Detail::kInventory, devices);
  for (const auto& name : list_class(root / "class/infiniband", devices.problems))
    add_rdma_device(root, name, Detail::kInventory, devices);
  return devices;
}

Devices read_link_status(const Path& root, const Words& named) {
  Devices devices;
  for (const auto& name : sorted_names(root / "class/infiniband"))
    add_rdma_device(root, name, Detail::kLinkStatus, devices);
  for (const auto& name : list_folder(root / "class/net")) {
    const Path folder = root / "class/net" / name;
    if (devices.net.contains(name)) continue;
    if (std::ranges::count(named, name) > 0 || is_physical_ethernet(folder))
      add_net_device(folder, Detail::kLinkStatus, devices);
  }
  return devices;
}

std::string read_text(const Path& file) { return std::string(trim(read_file(file, 4 * kKiB).value_or(""))); }

std::optional<std::uint64_t> read_count(const Path& file) {
  return parse_number<std::uint64_t>(read_text(file));
}

double leading_number(std::string_view text) {
  const double number = parse_number<double>(text.substr(0, text.find(' '))).value_or(0);
  return number > 0 && number < 1e6 ? number : 0;
}

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::uint64_t device_instance(const Path& device) {
  struct stat info{};
  return stat(device.c_str(), &info) == 0 ? info.st_ino : 0;
}

}  // namespace sc::sysfs
