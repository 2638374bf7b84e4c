// The thread that copies the flight record to the disk, so that it outlives the daemon and the host.
#pragma once

#include "libbase/flight/flight_memory.hpp"
#include "libbase/os/files.hpp"

namespace sc {

// Sets the previous run's record aside and starts the thread. It also makes a crash get recorded and saved.
void start_flight_saver(const FlightMemory& memory, const Path& folder);
// Waits until everything recorded is saved, or until `wait` has passed. It is safe in a signal handler.
void save_flight_record(Duration wait);

}  // namespace sc
