// Runs a real Slurm on a Cluster's hosts, with a munged on each.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

bool has_slurm();
// Starts slurmctld on the head and slurmd on every node, sets $SLURM_CONF, and waits for the nodes. `settings`
// are added to slurm.conf, and `node_settings` to its line for the nodes.
void start_slurm(const Cluster& cluster, std::string_view settings, std::string_view node_settings);
void await_idle_slurm(const Cluster& cluster, Duration limit = kDeadline);

}  // namespace sc::test
