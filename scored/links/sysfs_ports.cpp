#include "scored/links/sysfs_ports.hpp"

#include <net/if_arp.h>
#include <sys/stat.h>

#include <algorithm>

#include "libbase/os/sysfs.hpp"

namespace sc {
namespace {

using namespace sysfs;

constexpr std::size_t kMaxAddresses = 8;

void read_errors(const Path& folder, const auto& counters, PortSample& port) {
  // Each may cost a call to the firmware, and means nothing without a link.
  if (port.state != PortState::kActive) return;
  for (const char* counter : counters) {
    const Path file = folder / counter;
    if (const auto count = read_count(file)) port.errors[file.filename()] = *count;
  }
}

// "4: ACTIVE"
PortState parse_rdma_state(std::string_view text) {
  if (text.starts_with("2:")) return PortState::kInit;
  if (text.starts_with("3:")) return PortState::kArmed;
  return text.starts_with("4:") || text.starts_with("5:") ? PortState::kActive : PortState::kDown;
}

class Reader {
 public:
  Reader(const Path& root, const InterfaceAddresses& addresses)
      : rdma_(root / "class/infiniband"), net_(root / "class/net"), addresses_(addresses) {}

  std::vector<PortSample> read(const Words& named) {
    for (const auto& device : sorted_names(rdma_)) {
      for (const auto& number : sorted_names(rdma_ / device / "ports")) add_rdma_port(device, number);
    }
    for (const auto& name : sorted_names(net_)) {
      if (is_taken(name) || (std::ranges::count(named, name) == 0 && !is_physical_ethernet(name))) continue;
      if (auto port = read_netdev(name)) ports_.push_back(std::move(*port));
    }
    return std::move(ports_);
  }

 private:
  bool is_taken(const std::string& name) const {
    return std::ranges::count(ports_, name, &PortSample::name) > 0;
  }

  bool is_physical_ethernet(const std::string& name) const {
    return is_there(net_ / name / "device") && read_count(net_ / name / "type") == ARPHRD_ETHER &&
           !is_there(net_ / name / "phy80211");
  }

  void add_addresses(const std::string& netdev, PortSample& port) const {
    const auto found = addresses_.find(netdev);
    if (found == addresses_.end()) return;
    for (const auto& address : found->second) {
      if (port.addresses.size() < kMaxAddresses) port.addresses.push_back(address);
    }
  }

  std::optional<PortSample> read_netdev(const std::string& name) const {
    const Path folder = net_ / name;
    PortSample port{.name = name, .net_instance = read_count(folder / "ifindex").value_or(0)};
    if (port.net_instance == 0) return {};
    port.carrier_changes = read_count(folder / "carrier_changes");
    // Not operstate, which can be a second late. The read fails on a device that is switched off.
    if (read_count(folder / "carrier") == 1U) {
      port.state = PortState::kActive;
      port.rate_mbps = parse_number<std::uint32_t>(read_text(folder / "speed")).value_or(0);
    }
    read_errors(folder, kEthernetErrors, port);
    add_addresses(name, port);
    return port;
  }

  std::optional<PortSample> read_netdev_under(const Path& device, const std::string& number) const {
    const std::string name = netdev_under(device, number);
    return name.empty() || is_taken(name) ? std::nullopt : read_netdev(name);
  }

  void add_rdma_port(const std::string& device_name, const std::string& number) {
    const Path device = rdma_ / device_name;
    const Path folder = device / "ports" / number;
    const std::string rdma_name = device_name + ":" + number;
    PortSample port{.name = rdma_name, .state = PortState::kActive};
    const std::string link_layer = read_text(folder / "link_layer");
    if (link_layer != "Ethernet") {
      for (const auto& netdev : sibling_netdevs(device, number)) add_addresses(netdev, port);
    } else if (auto netdev = read_netdev_under(device, number)) {
      port = std::move(*netdev);
    }
    port.rdma_name = rdma_name;
    port.rdma_instance = device_instance(device);
    port.infiniband = link_layer == "InfiniBand";
    port.link_downed = read_link_downed(folder);
    const std::string state = read_text(folder / "state");
    // The device is on its way out.
    if (state.empty()) return;
    port.state = std::min(port.state, parse_rdma_state(state));
    // A RoCE port's own rate is only the nearest that InfiniBand has.
    if (port.net_instance == 0)
      port.rate_mbps = static_cast<std::uint32_t>(leading_number(read_text(folder / "rate")) * 1000);
    read_errors(folder, kRdmaErrors, port);
    ports_.push_back(std::move(port));
  }

  Path rdma_;
  Path net_;
  const InterfaceAddresses& addresses_;
  std::vector<PortSample> ports_;
};

}  // namespace

std::vector<PortSample> read_ports(const Path& root, const Words& named, const InterfaceAddresses& addresses) {
  return Reader(root, addresses).read(named);
}

std::uint64_t device_instance(const Path& folder) {
  struct stat info{};
  return stat(folder.c_str(), &info) == 0 ? info.st_ino : 0;
}

}  // namespace sc
