// For a loop that must tidy up before it obeys a request to stop.
#pragma once

#include <sys/signalfd.h>

#include <csignal>

#include "libbase/os/fd.hpp"

namespace sc {

// From now on SIGTERM, SIGINT and SIGHUP only make the descriptor readable.
inline Fd catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace sc
