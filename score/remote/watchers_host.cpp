#include "score/remote/watchers_host.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libcomm/stream/socket_address.hpp"
#include "score/remote/remote_shell.hpp"

namespace sc {
namespace {

bool is_here(const Address& address) {
  if (names_this_host(address.host)) return true;
  const auto found = look_up(address);
  return found &&
         std::ranges::any_of(*found, [](const SocketAddress& one) { return one.interface().has_value(); });
}

}  // namespace

NodeConfig watchers_host(const Config& config) {
  const auto& addresses = config.watch.addresses;
  if (std::ranges::any_of(addresses, is_here)) return {.name = host_name(), .addresses = addresses};
  for (const NodeConfig& node : config.nodes) {
    for (const Address& address : addresses) {
      if (node.name == address.host || std::ranges::count(node.addresses, address.host, &Address::host) > 0)
        return node;
    }
  }
  return {.name = addresses.front().host, .addresses = addresses};
}

std::vector<NodeConfig> hosts_of(const Config& config) {
  std::vector<NodeConfig> hosts = config.nodes;
  NodeConfig watcher = watchers_host(config);
  if (!names_this_host(watcher.name) && config.find_node(watcher.name) == nullptr)
    hosts.push_back(std::move(watcher));
  return hosts;
}

}  // namespace sc
