// Changes settings of the `score` process itself.
#pragma once

#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "libbase/os/fd.hpp"

namespace sc {

// Allows as many descriptors as possible. A job's output takes one for each node, and a remote shell four.
inline void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Turns SIGTERM, SIGINT and SIGHUP into a readable descriptor, so that the caller can clean up before it exits.
inline Fd catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace sc
