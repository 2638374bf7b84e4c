// Runs the process that starts a private cluster's daemons, and cleans up when `score` ends, however it ends.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

struct LocalDaemon {
  std::string title;
  Words argv;
  Path log;  // It also takes standard error. If it is empty, the daemon writes to that of `score`.
  bool is_watcher = false;
};

struct SupervisorConfig {
  Path folder;
  std::vector<LocalDaemon> daemons;  // The watcher comes first, if there is one.
  Duration stop_limit{};             // How long the nodes may take to stop their ranks.
};

// One packet to the supervisor.
struct SupervisorRequest {
  enum class Kind : std::uint8_t { kStartDaemons, kTrackShell };
  Kind kind = Kind::kStartDaemons;
  pid_t shell = 0;  // A remote shell, which the cleanup kills if it does not end by itself.
};

// One packet from the supervisor: a daemon has ended, or could not be started.
struct DaemonExit {
  std::size_t daemon = 0;
  int wait_status = 0;
  int spawn_errno = 0;
};

// Forks the supervisor, so call it before any thread exists. Returns a packet socket for SupervisorRequests and
// DaemonExits. Closing it, or shutting it down for writing, starts the cleanup; it reads as ended once that is
// done.
Result<Fd> start_supervisor(const SupervisorConfig& config);
// Returns how long the cleanup can take.
Duration cleanup_limit(const SupervisorConfig& config);

}  // namespace sc
