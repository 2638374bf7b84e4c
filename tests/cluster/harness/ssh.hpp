// Runs a real sshd on a cluster's hosts. As at many sites, a login prints a banner and the output of a start-up
// file.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

bool has_sshd();
// Starts the servers. Each host NAME gets its own /var/lib, and the folders NAME/home and NAME/tmp. `ssh` reads
// only ./ssh_config, in which gpuN is an alias of nN.
void start_ssh(Cluster& cluster);

}  // namespace sc::test
