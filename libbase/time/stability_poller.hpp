// Schedules polls for a condition, quickly at first and then ever more slowly, until a deadline.
//
// The deadline is a time, because a count of polls would end sooner on a faster machine. The class reads no
// clock: the caller polls, reports the result, and waits until next_poll().
#pragma once

#include <algorithm>
#include <cstdint>

#include "libbase/time/backoff.hpp"

namespace sc {

class StabilityPoller {
 public:
  enum class Verdict : std::uint8_t { kWaiting, kStable, kTimedOut };

  StabilityPoller(TimePoint start, Duration limit, Backoff backoff)
      : backoff_(backoff), deadline_(start + limit), next_poll_(start) {}

  Verdict on_poll(bool stable, TimePoint now) {
    if (stable) return Verdict::kStable;
    if (now >= deadline_) return Verdict::kTimedOut;
    next_poll_ = std::min(now + backoff_.delay(polls_++), deadline_);
    return Verdict::kWaiting;
  }

  TimePoint next_poll() const { return next_poll_; }

 private:
  Backoff backoff_;
  TimePoint deadline_;
  TimePoint next_poll_;
  unsigned polls_ = 0;
};

}  // namespace sc
