// Starts, reloads and stops the daemons of a lasting cluster on this host. Their logs are in the state folder.
#pragma once

#include "libbase/config/config.hpp"

namespace sc {

struct Daemon {
  std::string program;
  std::string name;  // The node for scored, the watcher for scwatch, and empty for scbcast.
};

Path state_folder_of(const Config& config, const Daemon& daemon);
// Returns the daemon's command line, and makes the folder for its log.
Result<Words> prepare_daemon(const Config& config, const Daemon& daemon);

// Gives a daemon that is about to exit until `deadline` to do so.
bool daemon_runs(const Config& config, const Daemon& daemon, TimePoint deadline = {});
// Starts the daemon detached, or through systemd if a unit runs it here. Waits until it has started, so that an
// error can quote its log.
Result<> launch_daemon(const Config& config, const Daemon& daemon);
// These two do nothing if the daemon is not running.
Result<> reload_daemon(const Config& config, const Daemon& daemon);
Result<> stop_daemon(const Config& config, const Daemon& daemon);

}  // namespace sc
