// Delays that double up to a cap.
#pragma once

#include <algorithm>
#include <cstdint>

#include "libbase/time/time.hpp"

namespace sc {

struct Backoff {
  Duration first;
  Duration cap;

  // Returns the delay to use when `earlier` delays have already been waited.
  constexpr Duration delay(unsigned earlier) const {
    Duration length = first;
    for (unsigned i = 0; i < earlier && length < cap; ++i) length *= 2;
    return std::min(length, cap);
  }

  // Returns between half of delay() and all of it, so that peers which failed together do not retry together.
  constexpr Duration jittered(unsigned earlier, std::uint64_t random) const {
    const Duration half = delay(earlier) / 2;
    return half + half * static_cast<int>(random % 1001) / 1000;
  }
};

}  // namespace sc
