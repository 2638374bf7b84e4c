// Counts the runs of a site command that is tried again and again, with a growing wait between them.
#pragma once

#include <cstdint>
#include <string>

#include <fmt/core.h>

#include "libbase/time/backoff.hpp"

namespace sc {

class Tries {
 public:
  std::uint32_t count() const { return count_; }
  bool is_running() const { return running_; }
  bool has_given_up() const { return given_up_; }
  // Returns the earliest time for the next run.
  TimePoint next() const { return next_; }

  // Counts a run, and returns words for the log such as "try 2 of 3".
  std::string begin(std::uint32_t most) {
    running_ = true;
    ++count_;
    return fmt::format("try {} of {}", count_, most);
  }

  void finish(TimePoint now, Backoff backoff) {
    running_ = false;
    next_ = now + backoff.delay(std::max(count_, 1U) - 1);
  }

  void give_up() { given_up_ = true; }

  // Allows all the tries again, from the time `from` on. A run that is under way goes on.
  void start_over(TimePoint from = {}) {
    count_ = 0;
    given_up_ = false;
    next_ = from;
  }

 private:
  std::uint32_t count_ = 0;
  TimePoint next_;
  bool running_ = false;
  bool given_up_ = false;
};

}  // namespace sc
