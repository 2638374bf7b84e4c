// Implements `score boot`, the hidden subcommand that a host runs after a reboot; see at_boot.hpp.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// Returns the exit code. NODE is empty on a host that is no node. The scripts that call it outlive an upgrade,
// so these forms must not change:
// `CONFIG NODE` starts the daemons that the config gives this host.
// `CONFIG NODE check` exits with 0 if this host is a watcher's, and with 1 if it is not.
// `CONFIG NODE run PROGRAM` becomes that daemon.
int run_boot(const Words& arguments);

}  // namespace sc
