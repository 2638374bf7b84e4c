// The process that starts a private cluster's daemons, and clears them away when `score` ends, however it ends.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

struct LocalDaemon {
  std::string title;
  Words argv;
  Path log;  // also takes its standard error; empty for that of `score`
  bool is_watcher = false;
};

struct JanitorPlan {
  Path folder;
  std::vector<LocalDaemon> daemons;  // the watcher first, if there is one
  Duration stop_limit{};             // for the nodes to stop their ranks
};

// One packet to the janitor.
struct JanitorOrder {
  enum class Kind : std::uint8_t { kStartDaemons, kMindShell };
  Kind kind = Kind::kStartDaemons;
  pid_t shell = 0;  // a remote shell, which is killed if it does not end by itself in the clean-up
};

// One packet from the janitor: a daemon has ended, or could not be started.
struct DaemonExit {
  std::size_t daemon = 0;
  int wait_status = 0;
  int spawn_errno = 0;
};

// Forks, so call it before any thread exists. Returns a packet socket for JanitorOrders and DaemonExits.
// Closing it, or shutting it down for writing, starts the clean-up; it reads as ended once that is done.
Result<Fd> start_janitor(const JanitorPlan& plan);
// How long the clean-up can take.
Duration cleanup_limit(const JanitorPlan& plan);

}  // namespace sc
