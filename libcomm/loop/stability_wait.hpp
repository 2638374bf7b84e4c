// Waits for a condition on an event loop, by running a StabilityPoller on a timer.
#pragma once

#include "libbase/time/stability_poller.hpp"
#include "libcomm/loop/event_loop.hpp"

namespace sc {

// How long a daemon that is about to exit or restart waits for its last messages to be acknowledged.
inline constexpr Duration kSendStableLimit = 2s;

class StabilityWait {
 public:
  explicit StabilityWait(EventLoop& loop) : timer_(loop) {}

  // Calls `done` once, from the loop, with whether `is_stable` came true in time. It replaces an earlier wait.
  void start(Duration limit, std::function<bool()> is_stable, std::function<void(bool)> done);

 private:
  void poll(StabilityPoller poller);

  Timer timer_;
  std::function<bool()> is_stable_;
  std::function<void(bool)> done_;
};

}  // namespace sc
