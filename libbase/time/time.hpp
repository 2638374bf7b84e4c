// Time as plain values. Reading a clock is in clock.hpp, which the cores do not include.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace sc {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

// This stands for CLOCK_BOOTTIME, which never jumps, and which counts a suspend, so a lease cannot outlive one.
struct BootClock {
  using duration = Duration;
};
using TimePoint = std::chrono::time_point<BootClock>;
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

inline constexpr TimePoint kNever = TimePoint::max();

// A stamp is a TimePoint as a number. In messages, stamps and durations are in nanoseconds.
constexpr std::int64_t to_stamp(TimePoint time) { return time.time_since_epoch().count(); }
constexpr TimePoint from_stamp(std::int64_t stamp) { return TimePoint(Duration(stamp)); }
constexpr std::int64_t to_unix_ms(WallTime time) { return time.time_since_epoch().count(); }
constexpr WallTime from_unix_ms(std::int64_t ms) { return WallTime(std::chrono::milliseconds(ms)); }

// Returns a time such as "2026-03-01T12:00:00.123Z".
std::string format_rfc3339(WallTime time);

}  // namespace sc
