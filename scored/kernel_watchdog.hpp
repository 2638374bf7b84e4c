// Feeds a kernel watchdog from the loop's timer, so that a host whose scored or kernel freezes is reset.
//
// Only disarm() disarms it. It stays armed after a crash, and after this object is destroyed.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/loop/worker.hpp"

namespace sc {

class KernelWatchdog {
 public:
  // If `device` is empty, every function does nothing.
  KernelWatchdog(EventLoop& loop, Path device);

  // Opens the device, which arms it. This blocks, so call it only as the last step of the daemon's start.
  Result<> arm();
  // These two work on a thread, and log a failure.
  void disarm();
  void rearm();
  bool is_disarming() const { return disarms_pending_ > 0; }

 private:
  void start_feeding(std::optional<Duration> timeout);
  void feed();

  Path path_;
  std::shared_ptr<Fd> device_ = std::make_shared<Fd>();  // After arm(), only `writer_` touches it.
  Duration interval_{};
  Timer timer_;
  Worker writer_;
  int disarms_pending_ = 0;
  bool armed_ = false;
  bool writing_ = false;
  bool failing_ = false;
};

}  // namespace sc
