// Implements `score agent`, the hidden subcommand that `run -H`, `init` and `up` start on each host.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Runs the agent, and returns its exit code. The arguments have one of two forms.
// `VERSION node DIRECTIONS...` sends a hello, and then runs a node of a private cluster if it gets orders.
// `VERSION start CONFIG PROGRAM [NODE]` starts a daemon of a lasting cluster, unless it is running.
int run_agent(const Words& arguments);

// Returns a script that runs the agent with these arguments, which are shell text. It looks for the programs in
// the folder that they have on this host, and then on PATH.
std::string agent_script(std::string_view arguments);

}  // namespace sc
