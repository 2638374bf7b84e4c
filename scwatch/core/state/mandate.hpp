// What the election has given a watcher that leads. One that runs alone needs nothing, and has the defaults.
#pragma once

#include "libbase/time/time.hpp"

namespace sc {

struct Mandate {
  std::uint64_t term = 0;
  TimePoint proved_at = kNever;  // No successor had begun to lead by this time.

  bool is_elected() const { return term != 0; }
};

}  // namespace sc
