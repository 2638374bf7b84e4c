#include "tests/sim/model/cluster.hpp"

#include <algorithm>

namespace sc::sim {

void cut(const Wires& wires) {
  for (const Wire& wire : wires) wire.cable->cut(wire.direction);
}

void mend(const Wires& wires) {
  for (const Wire& wire : wires) wire.cable->mend(wire.direction);
}

Cluster::Cluster(World& world, Observer& observer, const Config& config, std::size_t paths)
    : etcd(world, observer), user(world) {
  for (const WatcherConfig& each : config.watchers) {
    WatchHost& watcher = watchers.emplace_back(world, observer, config);
    links_.push_back({"score", each.name, &user.add_watcher(watcher)});
    if (config.elects_leader()) links_.push_back({each.name, "etcd", &watcher.join_election(each.name, etcd)});
  }
  for (WatchHost& watcher : watchers) {
    for (WatchHost& other : watchers) {
      if (&other != &watcher) links_.push_back({watcher.name(), other.name(), &watcher.add_watcher(other)});
    }
  }
  for (const NodeConfig& each : config.nodes) {
    NodeHost& node = nodes.emplace_back(world, observer, watchers.front(), each.name, paths);
    for (std::size_t index = 1; index < watchers.size(); ++index) node.add_watcher(watchers[index]);
    for (std::size_t index = 0; index < node.cables().size(); ++index) {
      links_.push_back({each.name, config.watchers[index / paths].name, &node.cables()[index]});
    }
  }
}

void Cluster::power_on() {
  for (WatchHost& watcher : watchers) watcher.start();
  for (NodeHost& node : nodes) node.power_on();
}

WatchHost* Cluster::leader() {
  WatchHost& latest = *std::ranges::max_element(watchers, {}, &WatchHost::term);
  return latest.term() != 0 ? &latest : nullptr;
}

std::size_t Cluster::count_leaders() const {
  return watchers.size() - static_cast<std::size_t>(std::ranges::count(watchers, 0U, &WatchHost::term));
}

Wires Cluster::wires(const Parts& senders, const Parts& receivers) const {
  Wires found;
  for (const Link& link : links_) {
    if (senders.contains(link.caller) && receivers.contains(link.callee)) found.push_back({link.cable, kUp});
    if (senders.contains(link.callee) && receivers.contains(link.caller)) found.push_back({link.cable, kDown});
  }
  return found;
}

Parts Cluster::all_but(const Parts& some) const {
  Parts rest;
  for (const Link& link : links_) rest.insert({link.caller, link.callee});
  for (const std::string& name : some) rest.erase(name);
  return rest;
}

}  // namespace sc::sim
