// Owns an attached job while its `score run` is suspended.
//
// A watcher that restarts cancels every attached job whose owner does not call again, and a suspended process
// cannot call. The stand-in is a process in a session of its own, which Ctrl-Z does not reach. It sleeps until
// it sees `score run` stopped, and ends when `score run` does.
#pragma once

#include "libbase/ids.hpp"
#include "libbase/os/files.hpp"

namespace sc {

// The stand-in lasts until the returned descriptor is closed.
Result<Fd> start_stand_in(const Path& config, JobId job);
// What that process runs.
int run_stand_in(const Path& config, JobId job);

}  // namespace sc
