// The ways in which a whole box can fail, when it runs a watcher and a node. Tests and benchmarks share them.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

struct BoxFault {
  std::string name;
  void (*inflict)(Cluster&, const std::string& box);
  void (*mend)(Cluster&, const std::string& box);
};

// Returns PoweredOff, CutOff, Stopped and Rebooted.
std::vector<BoxFault> box_faults();

// Makes this box's member the leader of etcd.
void lead_etcd(const Cluster& cluster, const std::string& box);

// Returns the other nodes that run a watcher, as a list for `score run -w`.
std::string watchers_but(const Cluster& cluster, const std::string& box);

}  // namespace sc::test
