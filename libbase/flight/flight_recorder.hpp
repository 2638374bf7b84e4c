// Writes this process's flight record, which shows what it did lately and what its event loops are doing.
//
// The record is a mapped file in memory, because a store into the mapping of a file on disk can stall or raise
// SIGBUS. flight_saver.hpp copies it to the disk. Any thread may record, and none has to wait. In a program
// that never calls open_flight_record(), such as `score`, these functions do nothing.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include "libbase/log_line.hpp"
#include "libbase/time/time.hpp"

namespace sc {

// Records something that began at `began` and has just ended.
void record_span(std::string_view what, TimePoint began);
void record_mark(std::string_view what);
// Records a log line, whose text must have been through printable().
void record_log(Level level, std::string_view text);
// Records how late a timer is. Call it just before the timer's callback.
void record_timer(TimePoint due);

// The record gets each gauge's highest value in every second.
enum class Gauge : std::uint8_t { kLoopDelay, kPostedHandlers, kWorkerJobs, kSendQueue, kLogQueue };
void note_peak(Gauge gauge, std::int64_t value);
void note_change(Gauge gauge, std::int64_t change);

// Marks this thread as an event loop that is running the named handler, for as long as the object lives. The
// name appears in stall reports and in the record. A Handling inside another one changes only the name.
class Handling {
 public:
  explicit Handling(const char* name);
  // Names the handler after the code that set it up, as in "dialer.cpp:57".
  explicit Handling(std::source_location origin);
  Handling(const Handling&) = delete;
  Handling& operator=(const Handling&) = delete;
  ~Handling();

 private:
  void begin(std::string name);

  std::string name_;
  TimePoint began_ = kNever;
  std::string_view outer_name_;
};

// Returns this run's record and the previous run's, for flight::parse_records(). It touches no disk.
std::string flight_records();

}  // namespace sc
