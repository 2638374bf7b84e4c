// A whole virtual cluster: the watchers and nodes of a config, their store, a user, and the cables between
// them all.
#pragma once

#include "tests/sim/model/node_host.hpp"
#include "tests/sim/model/user.hpp"

namespace sc::sim {

// Some parts of a cluster, by name. The store is "etcd", and the user is "score".
using Parts = std::set<std::string>;

// One direction of one cable.
struct Wire {
  Cable* cable;
  Direction direction;
};
using Wires = std::vector<Wire>;

void cut(const Wires& wires);
void mend(const Wires& wires);

class Cluster {
 public:
  // Each node gets `paths` cables to each watcher. All the hosts begin with their power off.
  Cluster(World& world, Observer& observer, const Config& config, std::size_t paths);

  void power_on();
  // Returns the watcher that leads in the latest term, or null if none leads.
  WatchHost* leader();
  std::size_t count_leaders() const;
  // Returns the wires that carry messages from any of the senders to any of the receivers.
  Wires wires(const Parts& senders, const Parts& receivers) const;
  Parts all_but(const Parts& some) const;

  Etcd etcd;  // A watcher that runs alone does not use it.
  std::deque<WatchHost> watchers;
  std::deque<NodeHost> nodes;
  User user;

 private:
  struct Link {
    std::string caller;
    std::string callee;
    Cable* cable;
  };

  std::vector<Link> links_;
};

}  // namespace sc::sim
