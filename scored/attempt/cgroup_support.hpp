// Finds out, by trying, what this host lets the daemon do with cgroups.
#pragma once

#include <sys/types.h>

#include "libbase/os/files.hpp"

namespace sc {

struct CgroupSupport {
  Path folder;  // This process's own cgroup, in which the cgroups of attempts are made.
  bool can_fork_into = false;
};

// Fails unless this process may make cgroups and freeze them.
Result<CgroupSupport> find_cgroup_support();

// Forks a child that starts in the given cgroup, and returns what fork() would. This saves the milliseconds
// that it takes to move a process there.
pid_t fork_into(int cgroup);

}  // namespace sc
