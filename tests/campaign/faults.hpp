// The faults that a campaign inflicts on real processes and hosts.
#pragma once

#include <random>

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

// This node's daemons are never replaced, so that a leak in them can add up and show.
inline constexpr const char* kLastingNode = "n1";

// The name of every fault that can make a node unreachable begins with this.
inline constexpr const char* kCutOff = "cut off";

struct Fault {
  std::string name;
  std::string host;
  bool ends_ranks = false;  // Whether it ends the ranks of every job on that host.
  std::function<void()> inflict;
  std::function<void()> mend = [] {};
  bool restarts_watcher = false;
};

struct Victims {
  std::string node;
  pid_t rank = 0;  // A rank on that node, or 0 if there is none.
  bool may_replace_watcher = true;
  bool may_wipe = false;  // Two wiped watchers at once would need `score up --recover`.
};

Fault draw_fault(std::mt19937_64& random, Cluster& cluster, const Victims& victims);

}  // namespace sc::test
