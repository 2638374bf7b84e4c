// Builds each launcher's command line for one rank on each of the first `nodes` nodes, under the conditions
// that suit the launcher best. The caller may append options.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

Words score_on(int nodes);
// Hydra and mpirun reach their hosts through enter_host, so they do not pay for ssh.
Words hydra_on(int nodes);
Words mpirun_on(int nodes);
// srun runs within the allocation that allocate_all() made, so it does not wait for the scheduler.
Words srun_on(int nodes);
// Returns the command of one agent of an elastic job. The agents have their rendezvous on n1.
Words torchrun_agent(int nodes, int round);

// Starts a Slurm without containment or accounting. With `hasty`, it gives up on a node as soon as it can.
void start_lean_slurm(const Cluster& cluster, bool hasty = false);
// Allocates all the nodes for srun_on(). Call it once, after start_lean_slurm().
void allocate_all(const Cluster& cluster);

void print_versions();

}  // namespace sc::test
