#include "libcomm/loop/stability_wait.hpp"

#include "libbase/time/clock.hpp"

namespace sc {

void StabilityWait::start(Duration limit, std::function<bool()> is_stable, std::function<void(bool)> done) {
  is_stable_ = std::move(is_stable);
  done_ = std::move(done);
  const StabilityPoller poller(boot_now(), limit, {100us, std::min<Duration>(limit / 16, 100ms)});
  timer_.at(poller.next_poll(), [this, poller] { poll(poller); });
}

void StabilityWait::poll(StabilityPoller poller) {
  const auto verdict = poller.on_poll(is_stable_(), boot_now());
  if (verdict == StabilityPoller::Verdict::kWaiting) {
    timer_.at(poller.next_poll(), [this, poller] { poll(poller); });
  } else {
    const auto done = std::exchange(done_, nullptr);
    done(verdict == StabilityPoller::Verdict::kStable);
  }
}

}  // namespace sc
