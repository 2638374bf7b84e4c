// The thread that watches a daemon's event loops from outside, and so can name a handler that has not returned.
// It also updates the flight record's clock and gauges. It never touches a disk.
#pragma once

#include "libbase/flight/flight_format.hpp"

namespace sc {

// Starts the thread, which logs any handler that runs for `limit` or longer.
void start_stall_watch(flight::Header& record, Duration limit);

}  // namespace sc
