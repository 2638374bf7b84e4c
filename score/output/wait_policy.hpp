// Decides how long to wait for the output of one row of an attempt's plan.
#pragma once

#include <optional>

#include "libbase/time/time.hpp"

namespace sc {

// What the watcher says about the row.
struct RowState {
  bool started = false;
  bool closed = false;  // The attempt is over.
  bool lost = false;    // The attempt is over, and the node never confirmed that.
  bool paused = false;
};

struct WaitPolicy {
  bool holds_later_attempts = true;
  std::optional<Duration> silence_limit;  // If absent, the node may stay silent until the row's state changes.

  bool operator==(const WaitPolicy&) const = default;
};

// Returns a row's policy. `last_chance` means that no later attempt will be read, or that this one is no longer
// listed.
inline WaitPolicy wait_policy(const RowState& row, bool follow, bool last_chance) {
  constexpr Duration kLostSilence = 500ms;
  constexpr Duration kSilence = 10s;
  // When printing stored output, keeping the attempts in order is worth a wait of half a second.
  if (row.lost && !follow) return {true, kLostSilence};
  if (row.lost) return {false, last_chance ? std::optional(kLostSilence) : std::nullopt};
  return {true, row.closed || last_chance || !follow ? std::optional(kSilence) : std::nullopt};
}

}  // namespace sc
