// Implements `score agent`, the hidden subcommand that `run -H`, `init` and `up` start on each host.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Runs the agent, and returns its exit code. With the arguments `VERSION node DIRECTIONS...` it sends a hello,
// and then runs a node of a private cluster if it gets orders. setup/host_service.hpp has the agent's other
// form.
int run_agent(const Words& arguments);
// Checks that the `score` which started this agent has the same version.
Result<> check_agent_version(const std::string& version);
// Returns a text that differs between hosts, and is the same under each of a host's names.
std::string machine_identity();

// Returns a script that runs the agent with these arguments, which are shell text. It looks for the programs in
// the folder that they have on this host, and then on PATH.
std::string agent_script(std::string_view arguments);

}  // namespace sc
