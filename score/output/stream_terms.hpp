// Decides how long the output of one node's share is waited for.
#pragma once

#include <optional>

#include "libbase/time/time.hpp"

namespace sc {

// What the watcher says of a share.
struct ShareState {
  bool started = false;
  bool closed = false;  // its attempt is over
  bool lost = false;    // closed, and the node never confirmed it
};

struct StreamTerms {
  bool holds_later_attempts = true;
  std::optional<Duration> silence_limit;  // none: for as long as the share's state lasts

  bool operator==(const StreamTerms&) const = default;
};

// `last_chance` says that the job has ended, or that the watcher no longer lists the attempt.
inline StreamTerms stream_terms(const ShareState& share, bool follow, bool last_chance) {
  constexpr Duration kLostSilence = 500ms;
  constexpr Duration kSilence = 10s;
  // Looking back at a job, the order of its attempts matters more than half a second.
  if (share.lost && !follow) return {true, kLostSilence};
  if (share.lost) return {false, last_chance ? std::optional(kLostSilence) : std::nullopt};
  return {true, share.closed || last_chance || !follow ? std::optional(kSilence) : std::nullopt};
}

}  // namespace sc
