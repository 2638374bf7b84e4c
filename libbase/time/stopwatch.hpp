// Measures time only while it runs. A job's time limits read a stopwatch, so a pause never counts against them.
#pragma once

#include "libbase/time/time.hpp"

namespace sc {

class Stopwatch {
 public:
  explicit Stopwatch(Duration elapsed = {}) : banked_(elapsed) {}

  void set_running(bool running, TimePoint now) {
    banked_ = elapsed(now);
    since_ = running ? now : kNever;
  }
  Duration elapsed(TimePoint now) const { return since_ == kNever ? banked_ : banked_ + (now - since_); }
  // Returns when it will read `limit` if it keeps running, or kNever if it is stopped.
  TimePoint reaches(Duration limit) const { return since_ == kNever ? kNever : since_ + (limit - banked_); }

 private:
  Duration banked_;
  TimePoint since_ = kNever;
};

}  // namespace sc
