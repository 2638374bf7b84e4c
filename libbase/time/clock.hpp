// Reads the real clocks. A core must not include this, and takes the time as a parameter instead.
#pragma once

#include <ctime>

#include "libbase/time/time.hpp"

namespace sc {

inline TimePoint boot_now() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return TimePoint(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

inline WallTime wall_now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace sc
