#include "score/hosts/config_hosts.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {
namespace {

bool is_here(const Address& address) {
  if (names_this_host(address.host)) return true;
  const auto found = look_up(address);
  return found &&
         std::ranges::any_of(*found, [](const SocketAddress& one) { return one.interface().has_value(); });
}

}  // namespace

bool names_this_host(std::string_view host) {
  const std::string own = to_lower(host_name());
  const std::string name = to_lower(host);
  return name == "localhost" || name == "127.0.0.1" || name == "::1" || name == own ||
         name == own.substr(0, own.find('.'));
}

Result<const NodeConfig*> node_named(const HostEntry& host, const Config& config) {
  if (const NodeConfig* node = config.find_node(host.node_name())) return node;
  Words names;
  for (const NodeConfig& node : config.nodes) {
    const bool is_here = names_this_host(host.host) && names_this_host(node.name);
    if (is_here || std::ranges::count(node.addresses, host.host, &Address::host) > 0) return &node;
    names.push_back(node.name);
  }
  return fail("{} is not a node of the cluster in {}, which has {}", host.host, config.file.native(),
              printable(fold_hostlist(names), 200));
}

NodeConfig watchers_host(const Config& config) {
  const auto& addresses = config.watchers.front().addresses;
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
