#include "libbase/daemon/stall_watch.hpp"

#include <atomic>
#include <thread>

#include "libbase/flight/flight_memory.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kGaugeInterval = 1s;

class LoopWatch {
 public:
  // Logs the start or the end of a stall, and returns when to look at the loop again.
  TimePoint look(flight::LoopState& loop, TimePoint now, Duration limit) {
    const std::atomic_ref busy_since(loop.busy_since);
    const std::int64_t since = busy_since;
    if (reported_ != 0 && reported_ != since) {
      log(Level::kInfo, "the loop runs again; it was stalled in {} for at most {}", handler_,
          format_duration(now - from_stamp(reported_)));
      reported_ = 0;
    }
    if (since == 0 || since == reported_) return kNever;
    if (now < from_stamp(since) + limit) return from_stamp(since) + limit;
    handler_ = loop.current_handler();
    // If the loop has moved on, the name that was just read may be the next handler's.
    if (busy_since != since) return now;
    reported_ = since;
    log(Level::kWarning, "the loop is stalled: it has been in {} for {}", handler_,
        format_duration(now - from_stamp(since)));
    return kNever;
  }

 private:
  // The stamp at which the stall that was last logged began, or 0 once it has ended.
  std::int64_t reported_ = 0;
  std::string handler_;
};

void note_time(flight::Header& record) {
  const Duration wall = std::chrono::system_clock::now().time_since_epoch();
  record.last_seen = to_stamp(boot_now());
  record.wall_offset = wall.count() - record.last_seen;
}

[[noreturn]] void watch(flight::Header& record, Duration limit) {
  std::array<LoopWatch, flight::kMaxLoops> watches;
  for (TimePoint gauges_due = boot_now() + kGaugeInterval;;) {
    const TimePoint now = boot_now();
    if (now >= gauges_due) {
      record_gauges();
      gauges_due = now + kGaugeInterval;
    }
    TimePoint next = std::min(now + limit, gauges_due);
    for (std::size_t i = 0; i < watches.size(); ++i)
      next = std::min(next, watches[i].look(record.loops[i], now, limit));
    std::this_thread::sleep_for(next - now);
    note_time(record);
  }
}

}  // namespace

void start_stall_watch(flight::Header& record, Duration limit) {
  note_time(record);
  std::thread([&record, limit] { watch(record, limit); }).detach();
}

}  // namespace sc
