// Takes the shared disk away from a cluster, for the tests of --send and --keep.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

// Gives every host its own folders "project" and "copies", and makes the second the cluster's copy_dir. Call it
// before the daemons start.
void use_own_disks(Cluster& cluster);
// These return where the test finds a host's own folder.
inline Path project_on(const std::string& host) { return Path("disks") / host / "project"; }
inline Path copies_on(const std::string& host) { return Path("disks") / host / "copies"; }
// Starts a command in the host's "project". $TEST is the folder that all hosts share.
Process in_project(const Cluster& cluster, const std::string& host, const Words& argv);
// Waits until the job has a generation after this one, and returns its number.
int await_generation(const Cluster& cluster, int job, int after = 0);

}  // namespace sc::test
