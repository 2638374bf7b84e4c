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

bool has_address_here(const std::vector<Address>& addresses) { return std::ranges::any_of(addresses, is_here); }

NodeConfig host_of(const Config& config, const WatcherConfig& watcher) {
  if (const NodeConfig* node = config.find_node(watcher.name)) return *node;
  for (const NodeConfig& node : config.nodes) {
    const auto shared =
        std::ranges::find_first_of(node.addresses, watcher.addresses, {}, &Address::host, &Address::host);
    if (shared != node.addresses.end()) return node;
  }
  return {.name = has_address_here(watcher.addresses) ? host_name() : watcher.name,
          .addresses = watcher.addresses};
}

NodeConfig watchers_host(const Config& config) { return host_of(config, config.watchers.front()); }

std::vector<NodeConfig> hosts_of_watchers(const Config& config) {
  std::vector<NodeConfig> hosts;
  hosts.reserve(config.watchers.size());
  for (const WatcherConfig& watcher : config.watchers) hosts.push_back(host_of(config, watcher));
  return hosts;
}

std::vector<NodeConfig> hosts_of(const Config& config) {
  std::vector<NodeConfig> hosts = config.nodes;
  for (NodeConfig& host : hosts_of_watchers(config)) {
    if (std::ranges::count(hosts, host.name, &NodeConfig::name) == 0) hosts.push_back(std::move(host));
  }
  return hosts;
}

}  // namespace sc
