// Lets a test choose how much memory a host seems to have available.
#pragma once

#include <fcntl.h>

#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

// Rewrites the fake meminfo file. It writes in place, because a mount would not follow a replaced file.
inline void set_available_memory(int gibibytes) {
  must(write_all(must(open_file("meminfo", O_WRONLY)).get(),
                 fmt::format("MemTotal: 134217728 kB\nMemAvailable: {:9} kB\n", gibibytes << 20)));
}

inline void mount_meminfo(Cluster& cluster, const std::string& node) {
  touch("meminfo");
  set_available_memory(100);
  must_run(cluster.host(node).command(words("mount --bind meminfo /proc/meminfo")));
}

}  // namespace sc::test
