// This process's flight record: what it did lately, and what its loops are doing now.
//
// The record is a mapped file that lives in memory, for a store into a mapping of a disk's file can stall or
// raise SIGBUS. flight_saver.hpp copies it to the disk. Any thread may record, and none waits. Until
// open_flight_record(), as in `score`, all of this does nothing.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <typeinfo>

#include "libbase/log_line.hpp"
#include "libbase/time/time.hpp"

namespace sc {

// Of something that began then, and ends now.
void record_span(std::string_view what, TimePoint began);
void record_mark(std::string_view what);
// `text` must be printable().
void record_log(Level level, std::string_view text);
// A timer that was due then is about to run.
void record_timer(TimePoint due);

// The record gets the peak of each second.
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
  explicit Handling(const std::type_info& type) : Handling(type.name()) {}
  Handling(const Handling&) = delete;
  Handling& operator=(const Handling&) = delete;
  ~Handling();

 private:
  void begin(std::string name);

  std::string name_;
  TimePoint began_ = kNever;
  std::string_view outer_name_;
};

// This run's record and the previous run's, for flight::parse_records(). For a loop to call: it touches no
// disk.
std::string flight_records();

}  // namespace sc
