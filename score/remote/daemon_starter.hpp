// Starts a detached daemon of a lasting cluster on this host, with its log in the state folder.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Waits for the daemon to start, so that an error can quote its log. Returns false if it was running already.
Result<bool> start_lasting_daemon(const Path& config_file, const std::string& program, const std::string& node);

}  // namespace sc
