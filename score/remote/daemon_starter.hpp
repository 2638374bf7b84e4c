// Starts a daemon of a lasting cluster on this host, detached from whoever asked, with its log in the state
// folder.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// What the agent prints if it had to start the daemon.
inline constexpr std::string_view kDaemonStarted = "started\n";

// False if it was running already. Waits until it has started, so that an error can quote its log.
Result<bool> start_lasting_daemon(const Path& config_file, const std::string& program, const std::string& node);

}  // namespace sc
