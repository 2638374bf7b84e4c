// The thread that copies the flight record to the disk, so that it outlives the daemon and the host.
#pragma once

#include "libbase/flight/flight_memory.hpp"
#include "libbase/os/files.hpp"

namespace sc {

// First sets the previous run's record aside. From now on a crash is recorded, and saved too.
void start_flight_saver(const FlightMemory& memory, const Path& folder);
// Returns once all that is recorded is saved, or `wait` has passed. Safe in a signal handler.
void save_flight_record(Duration wait);

}  // namespace sc
