// The part of the flight recorder that only the threads which save and watch the record use.
#pragma once

#include "libbase/flight/flight_format.hpp"
#include "libbase/os/fd.hpp"

namespace sc {

struct FlightMemory {
  flight::Header* header = nullptr;  // The start of the mapping, which is never unmapped.
  int fd = -1;                       // The memory file. The previous run's record follows its mapped part.
};

// Makes the record in memory. Call it once; until then nothing is recorded.
Result<FlightMemory> open_flight_record(const std::string& name, const flight::Header& header);
// Records each gauge that has changed, and starts its next period.
void record_gauges();
// Makes the next notable entry ring the bell, once.
void ring_at_next_notable(const Doorbell& bell);

}  // namespace sc
