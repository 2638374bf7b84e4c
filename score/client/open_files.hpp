// A job's output takes a connection to each of its nodes, and a remote shell takes four descriptors.
#pragma once

#include <sys/resource.h>

namespace sc {

inline void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sc
