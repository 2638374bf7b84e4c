// Owns an attached job on behalf of a `score run` that is suspended.
//
// A watcher that restarts cancels every attached job whose owner does not reconnect, and a suspended process
// cannot. The proxy is a process in a session of its own, which Ctrl-Z does not reach. It sleeps until it sees
// `score run` stopped, and ends when `score run` does.
#pragma once

#include "libbase/ids.hpp"
#include "libbase/os/files.hpp"

namespace sc {

// Starts the proxy, which runs until the returned descriptor is closed.
Result<Fd> start_owner_proxy(const Path& config, JobId job);
// Runs the proxy in its own process, and returns its exit code.
int run_owner_proxy(const Path& config, JobId job);

}  // namespace sc
