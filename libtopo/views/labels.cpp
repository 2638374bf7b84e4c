#include "libtopo/views/labels.hpp"

#include <cstring>

#include <fmt/core.h>

#include "libtopo/names.hpp"

namespace sc::topo {

std::string label_of(const Device& device) {
  if (!device.name.empty() && !device.host.empty()) return device.host + ":" + device.name;
  if (!device.description.empty()) return device.description;
  return device.name.empty() ? to_text(device.guid) : device.name;
}

std::string host_of(const Device& device) {
  if (!device.host.empty()) return device.host;
  // A host sets a description such as "esxi2 HCA-1" or "n3 mlx5_0". The firmware's default has more words.
  const auto words = split(trim(device.description), ' ');
  return words.size() > 2 || words[0].starts_with("localhost") ? "" : std::string(words[0]);
}

bool is_aggregation_node(const Device& device) { return device.description.ends_with("Aggregation Node"); }

std::string rate_label(double gbps, Signalling signalling) {
  if (gbps == 0) gbps = rate_gbps(signalling);
  return gbps == 0 ? "" : std::string(trim(fmt::format("{:g} Gb/s {}", gbps, to_text(signalling))));
}

bool in_natural_order(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

DevicesByGuid index_devices(const Fabric& fabric) {
  DevicesByGuid index;
  for (const auto& device : fabric.devices) index.emplace(device.guid, &device);
  for (const auto& device : fabric.devices) {
    for (const auto& port : device.ports) index.emplace(port.guid, &device);
  }
  index.erase(Guid{});
  return index;
}

}  // namespace sc::topo
