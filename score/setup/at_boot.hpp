// Makes this host start a cluster's daemons after a reboot, as this user.
//
// A small script beside the config runs `score boot`. Systemd's units run that script: the system's for root,
// and the user's own for a user who may linger. Failing that, a line in the user's crontab does.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Returns by which means the daemons will start. `node` is empty on a host that is no node.
Result<std::string> enable_at_boot(const Path& config_file, const std::string& node);
// Undoes enable_at_boot(), and leaves the daemons running.
Result<> disable_at_boot(const Path& config_file);

// Returns whether a unit that is enabled or active runs this daemon on this config.
bool has_unit(const Path& config_file, const std::string& program);
// Runs systemctl on the system's units for root, and on the user's own otherwise.
Result<std::string> systemctl(Words arguments);

}  // namespace sc
