#include "scored/kernel_watchdog.hpp"

#include <fcntl.h>
#include <linux/watchdog.h>
#include <sys/ioctl.h>

#include "libbase/log/log.hpp"

namespace sc {
namespace {

constexpr int kFeedsPerTimeout = 4;
constexpr Duration kLongestInterval = 1s;
constexpr Duration kShortestTimeout = 1s;
constexpr char kFood = '.';
// Written just before a close, this byte asks the driver to stop its timer.
constexpr char kMagicClose = 'V';

// Opens the device into `device`, and returns its timeout if the driver tells it.
Result<std::optional<Duration>> open_device(const Path& path, Fd& device) {
  auto opened = open_file(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
  if (!opened) {
    const bool is_busy = opened.error().code == EBUSY;
    return fail(
        "node.watchdog_device: {}; {}", opened.error().message,
        is_busy ? "another program feeds it, such as systemd with RuntimeWatchdogSec"
                : "load its driver (softdog needs no hardware) and let this user write it, or remove the key");
  }
  device = std::move(*opened);
  int seconds = 0;
  if (ioctl(device.get(), WDIOC_GETTIMEOUT, &seconds) != 0 || seconds <= 0) return std::nullopt;
  return std::chrono::seconds(seconds);
}

Result<> put(const Path& path, const Fd& device, char byte) {
  if (write(device.get(), &byte, 1) != 1) return fail_errno("cannot write the watchdog {}", path.native());
  return {};
}

}  // namespace

KernelWatchdog::KernelWatchdog(EventLoop& loop, Path device)
    : path_(std::move(device)), timer_(loop), writer_(loop) {}

Result<> KernelWatchdog::arm() {
  if (path_.empty()) return {};
  return open_device(path_, *device_).map([this](std::optional<Duration> timeout) {
    armed_ = true;
    start_feeding(timeout);
  });
}

void KernelWatchdog::rearm() {
  if (path_.empty() || armed_) return;
  armed_ = true;
  writer_.run([path = path_, device = device_] { return open_device(path, *device); },
              [this](const Result<std::optional<Duration>>& timeout) {
                if (!timeout) return log(Level::kError, "going on unguarded: {}", timeout.error().message);
                if (armed_) start_feeding(*timeout);
              });
}

void KernelWatchdog::start_feeding(std::optional<Duration> timeout) {
  interval_ = std::min(timeout.value_or(kShortestTimeout) / kFeedsPerTimeout, kLongestInterval);
  log(Level::kInfo, "armed the watchdog {}, {}; feeding it every {}", path_.native(),
      timeout ? "whose timeout is " + format_duration(*timeout) : "which does not tell its timeout",
      format_duration(interval_));
  timer_.after(0s, [this] { feed(); });
}

void KernelWatchdog::feed() {
  timer_.after(interval_, [this] { feed(); });
  if (writing_) return;
  writing_ = true;
  writer_.run([path = path_, device = device_] { return put(path, *device, kFood); },
              [this](const Result<>& fed) {
                writing_ = false;
                if (fed && failing_) log(Level::kInfo, "the watchdog is fed again");
                if (!fed && !failing_) log(Level::kError, "{}; it may reset this host", fed.error().message);
                failing_ = !fed;
              });
}

void KernelWatchdog::disarm() {
  if (!armed_) return;
  armed_ = false;
  timer_.cancel();
  ++disarms_pending_;
  writer_.run(
      [path = path_, device = device_] {
        const Fd closing = std::move(*device);
        return closing ? put(path, closing, kMagicClose) : Result<>{};
      },
      [this](const Result<>& disarmed) {
        --disarms_pending_;
        if (!disarmed) return log(Level::kError, "{}; it stays armed", disarmed.error().message);
        log(Level::kInfo, "disarmed the watchdog {}", path_.native());
      });
}

}  // namespace sc
