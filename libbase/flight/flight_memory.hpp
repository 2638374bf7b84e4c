// The flight recorder's other side: for the threads that tend the record, not for those that write to it.
#pragma once

#include "libbase/flight/flight_format.hpp"
#include "libbase/os/fd.hpp"

namespace sc {

struct FlightMemory {
  flight::Header* header = nullptr;  // the start of the mapping, which is never undone
  int fd = -1;                       // the previous run's record goes after the mapped part
};

// Once, before anything is to be recorded.
Result<FlightMemory> open_flight_record(const std::string& name, const flight::Header& header);
// Records each gauge that has changed, and starts its next period.
void record_gauges();
// The bell rings once, at the next notable entry.
void ring_at_next_notable(const Doorbell& bell);

}  // namespace sc
