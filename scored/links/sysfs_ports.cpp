#include "scored/links/sysfs_ports.hpp"

#include <algorithm>

namespace sc {
namespace {

constexpr std::size_t kMaxAddresses = 8;

PortState state_of(const sysfs::RdmaPort& port) {
  if (port.state.starts_with("2:")) return PortState::kInit;
  if (port.state.starts_with("3:")) return PortState::kArmed;
  return sysfs::is_active(port) ? PortState::kActive : PortState::kDown;
}

void add_addresses(const InterfaceAddresses& addresses, const std::string& netdev, PortSample& sample) {
  const auto found = addresses.find(netdev);
  if (found == addresses.end()) return;
  for (const auto& address : found->second) {
    if (sample.addresses.size() < kMaxAddresses) sample.addresses.push_back(address);
  }
}

PortSample sample_of(const std::string& name, const sysfs::NetDevice& device,
                     const InterfaceAddresses& addresses) {
  PortSample sample{.name = name,
                    .state = device.carrier == true ? PortState::kActive : PortState::kDown,
                    .rate_mbps = device.speed_mbps,
                    .net_instance = device.index,
                    .carrier_changes = device.carrier_changes,
                    .errors = device.errors};
  add_addresses(addresses, name, sample);
  return sample;
}

}  // namespace

std::vector<PortSample> read_ports(const Path& root, const Words& named, const InterfaceAddresses& addresses) {
  sysfs::Devices devices = sysfs::read_link_status(root, named);
  std::vector<PortSample> samples;
  for (const sysfs::RdmaDevice& device : devices.rdma) {
    for (const sysfs::RdmaPort& port : device.ports) {
      if (port.state.empty()) continue;  // The device is being removed.
      const std::string rdma_name = fmt::format("{}:{}", device.name, port.number);
      PortSample sample{.name = rdma_name,
                        .state = PortState::kActive,
                        .rate_mbps = static_cast<std::uint32_t>(sysfs::leading_number(port.rate) * 1000)};
      // A RoCE port and its network device make one sample. The port's own rate is only the nearest InfiniBand
      // one.
      const auto netdev = devices.net.extract(port.netdev);
      if (netdev) sample = sample_of(netdev.key(), netdev.mapped(), addresses);
      for (const auto& name : port.ipoib_netdevs) add_addresses(addresses, name, sample);
      sample.rdma_name = rdma_name;
      sample.rdma_instance = device.instance;
      sample.infiniband = port.link_layer == "InfiniBand";
      sample.link_downed = port.link_downed;
      sample.state = std::min(sample.state, state_of(port));
      sample.errors.insert(port.errors.begin(), port.errors.end());
      samples.push_back(std::move(sample));
    }
  }
  for (const auto& [name, device] : devices.net) samples.push_back(sample_of(name, device, addresses));
  return samples;
}

}  // namespace sc
