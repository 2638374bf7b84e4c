// The faults that the simulator injects into the watchers and their store.
#include <algorithm>

#include "tests/sim/scenario.hpp"

namespace sc::sim {

void Scenario::cut_watcher(NodeHost& /*node*/) {
  const auto each = [this, was_calm = is_calm()](bool begins) {
    is_only_watcher_cut_off_ = begins && was_calm;
    const auto act = begins ? &Cable::cut : &Cable::mend;
    for (NodeHost& node : nodes_) {
      referee_.on_trouble(node.name(), begins);
      for (Cable& cable : node.cables()) {
        for (const Direction direction : {kUp, kDown}) (cable.*act)(direction);
      }
    }
  };
  for_a_while("scwatch", "its cable is pulled", [&] { each(true); }, [each] { each(false); });
}

void Scenario::kill_watcher(NodeHost& /*node*/) {
  WatchHost& watcher = some_watcher();
  for_a_while(
      "scwatch", watcher.name() + " is killed", [&] { watcher.crash(); }, [&watcher] { watcher.start(); });
}

// An admin tries out timeouts, with a quick restart for each. Several watchers then have different ones.
void Scenario::retune_watcher(NodeHost& /*node*/) {
  WatchHost& watcher = some_watcher();
  const auto restart = [this, &watcher] {
    watcher.crash();
    watcher.config.watch.timeout = world_.chance(70) ? kShortestTimeout : kLongestTimeout;
    watcher.config.watch.heartbeat = watcher.config.watch.timeout / 4;
    watcher.config.watch.idle_heartbeat = watcher.config.watch.timeout / 3;
    watcher.start();
  };
  for_a_while("scwatch", watcher.name() + " restarts before and after, each time with a new timeout", restart,
              restart);
}

// An admin adds a spare that is not switched on yet, or takes it out again. With the spare, jobs that had
// nowhere to go take a lease, and a node that is cut off just then does not hear of that.
void Scenario::change_spares(NodeHost& node) {
  if (world_.chance(50)) cut_node(node);
  const bool adds = watchers_.front().config.nodes.size() == config_.nodes.size();
  const auto restart = [&] {
    for (WatchHost& watcher : watchers_) {
      watcher.crash();
      watcher.config.nodes = config_.nodes;
      if (adds) watcher.config.nodes.push_back({"extra", {{"extra", kNodePort}}, 2, true});
      watcher.start();
    }
  };
  for_a_while("scwatch", adds ? "a restart adds a spare" : "a restart removes the added spare", restart, [] {});
}

void Scenario::stall_watcher(NodeHost& /*node*/) {
  WatchHost& watcher = some_watcher();
  if (watcher.process() == nullptr) return;
  for_a_while(
      "scwatch", watcher.name() + " stalls", [&] { watcher.process()->stall(); },
      [this, &watcher, since = world_.now()] {
        referee_.on_watcher_stalled(world_.now() - since);
        if (watcher.process() != nullptr) watcher.process()->resume();
      });
}

// Delays launches past the deadline of round 0. The fault is not charged to any node, so it excuses no loss.
void Scenario::slow_launches(NodeHost& /*node*/) {
  const auto set = [this](Duration delay) {
    for (WatchHost& watcher : watchers_) watcher.launch_delay = delay;
  };
  for_a_while("uplink", "launches take long", [&] { set(10s); }, [set] { set(0s); });
}

void Scenario::slow_disk(NodeHost& /*node*/) {
  Duration& delay = config_.elects_leader() ? cluster_.etcd.extra_delay : watchers_.front().extra_disk_delay;
  for_a_while("scwatch", "its store is slow", [&] { delay = world_.up_to(3s); }, [&delay] { delay = 0s; });
}

void Scenario::fail_disk(NodeHost& /*node*/) {
  int& faults = watchers_.front().disk_faults;
  for_a_while("scwatch", "its disk is full", [&] { ++faults; }, [&faults] { --faults; });
}

void Scenario::swap_store(NodeHost& /*node*/) {
  const auto restart = [&watcher = watchers_.front()](WatchHost::Store store) {
    watcher.crash();
    watcher.start(store);
  };
  const bool is_lost = world_.chance(50);
  for_a_while(
      "scwatch", is_lost ? "it runs on an empty store" : "it runs on an old copy of its store",
      [&] { restart(is_lost ? WatchHost::Store::kEmpty : WatchHost::Store::kOldCopy); },
      [restart] { restart(WatchHost::Store::kRight); });
}

void Scenario::stall_etcd(NodeHost& /*node*/) {
  for_a_while(
      "scwatch", "all the disks of etcd stall", [&] { cluster_.etcd.stall(); },
      [this] { cluster_.etcd.resume(); });
}

void Scenario::lose_etcd_messages(NodeHost& /*node*/) {
  unsigned& percent = cluster_.etcd.loss_percent;
  for_a_while(
      "scwatch", "requests to etcd and its answers get lost", [&] { percent = 50; },
      [&percent] { percent = 0; });
}

// A host that has a watcher has the node with the same number too, and a member of the watchers' own etcd.
void Scenario::kill_host(NodeHost& /*node*/) {
  WatchHost& watcher = some_watcher();
  const std::string name = "n" + watcher.name().substr(1);
  const auto node = std::ranges::find(nodes_, name, &NodeHost::name);
  if (node != nodes_.end()) reboot(*node);
  for_a_while(
      "scwatch", watcher.name() + " loses power", [&] { watcher.power_off(); },
      [&watcher] { watcher.start(); });
  if (!config_.runs_own_etcd() || world_.chance(50)) return;
  cluster_.etcd.stall();
  world_.after(world_.up_to(timeout() / 4), [this] { cluster_.etcd.resume(); });
}

// A job starts while the node's heartbeats to the standbys are held up. One of those then takes over.
void Scenario::hold_up_heartbeats(NodeHost& node) {
  WatchHost* leader = cluster_.leader();
  if (leader == nullptr) return;
  const Wires wires = cluster_.wires({node.name()}, cluster_.all_but({leader->name()}));
  for_a_while(node.name(), "only the leader hears it", [&] { cut(wires); }, [wires] { mend(wires); });
  inject_after(timeout() / 4, [this, &node] { submit(node); });
  inject_after(timeout() / 3, [this, leader] {
    for_a_while(
        "scwatch", leader->name() + " is killed", [&] { leader->crash(); }, [leader] { leader->start(); });
  });
}

// Cuts a watcher off from one other part, in one direction or in both.
void Scenario::cut_pair(NodeHost& node) {
  const std::string& watcher = some_watcher().name();
  const std::array<std::string, 4> others{node.name(), one_of(watchers_).name(), "etcd", "score"};
  const std::string& other = one_of(others);
  const bool cuts_both = world_.chance(50);
  const auto [from, to] = world_.chance(50) ? std::pair(watcher, other) : std::pair(other, watcher);
  const Wires wires = cuts_both ? cluster_.wires({from, to}, {from, to}) : cluster_.wires({from}, {to});
  for_a_while(
      other == node.name() ? other : "scwatch",
      fmt::format("nothing gets from {} to {}{}", from, to, cuts_both ? ", or back" : ""), [&] { cut(wires); },
      [wires] { mend(wires); });
}

}  // namespace sc::sim
