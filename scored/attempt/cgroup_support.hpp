// What this host lets us do with cgroups, found by trying.
#pragma once

#include <sys/types.h>

#include "libbase/os/files.hpp"

namespace sc {

struct CgroupSupport {
  Path folder;  // this process's own cgroup2 group, in which attempts' groups are made
  bool can_fork_into = false;
};

// Fails unless groups that can be frozen may be made.
Result<CgroupSupport> find_cgroup_support();

// As fork(). Moving a process into a cgroup takes milliseconds; starting it there takes none.
pid_t fork_into(int cgroup);

}  // namespace sc
