// The thread that watches a daemon's loops from outside, and so can name a handler that has not returned. It
// also keeps the flight record's clock and gauges, and never touches a disk.
#pragma once

#include "libbase/flight/flight_format.hpp"

namespace sc {

// A handler that runs for `limit` is logged.
void start_stall_watch(flight::Header& record, Duration limit);

}  // namespace sc
