// `score agent`: the part of `run -H`, `init` and `up` that runs on each host. It is not for users.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// VERSION node DIRECTIONS...          says hello, and serves a private cluster if it then gets orders
// VERSION start CONFIG PROGRAM [NODE]  starts a daemon of a lasting cluster, unless it is running
int run_agent(const Words& arguments);

// The script that runs the agent with these arguments, which are shell text.
std::string call_agent(std::string_view arguments);

}  // namespace sc
