#include "libcomm/loop/service_manager.hpp"

#include <systemd/sd-daemon.h>

#include "libbase/os/process.hpp"
#include "libbase/time/backoff.hpp"

namespace sc {

ServiceManager::ServiceManager(EventLoop& loop) : timer_(loop), sender_(loop) {
  // A daemon that systemd did not start is spared the worker's thread.
  if (environment_value("NOTIFY_SOCKET").empty()) return;
  // Reporting four times within the limit leaves room for a reload or a lost message.
  std::uint64_t limit_us = 0;
  if (sd_watchdog_enabled(0, &limit_us) > 0) interval_ = std::chrono::microseconds(limit_us / 4);
  timer_.after(0s, [this] { notify(); });
}

// sd_notify() blocks while systemd's socket is full, so a worker calls it. The loop starts each call, and only
// after the last one has returned, so a stalled loop does not feed the watchdog.
void ServiceManager::notify() {
  if (!sender_.start_thread()) return on_notified(false);
  const char* state = ready_sent_ ? "WATCHDOG=1" : "READY=1\nWATCHDOG=1";
  sender_.run([state] { return sd_notify(0, state) > 0; }, [this](bool sent) { on_notified(sent); });
}

void ServiceManager::on_notified(bool sent) {
  constexpr Backoff kRetry{10ms, 1s};
  if (!sent) return timer_.after(kRetry.delay(failures_++), [this] { notify(); });
  ready_sent_ = true;
  failures_ = 0;
  if (interval_ > 0s) timer_.after(interval_, [this] { notify(); });
}

}  // namespace sc
