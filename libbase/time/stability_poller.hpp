// Asks "is it stable yet?" quickly at first, then ever more slowly, until a deadline.
//
// The deadline is a time and never a count of polls, which would shrink on a faster machine. Missing it is a
// verdict like any other. Knows no clock: the caller polls, and waits until next_poll().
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
