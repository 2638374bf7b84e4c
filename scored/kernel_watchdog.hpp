// Feeds a kernel watchdog from the loop's timer, so that a host whose scored or kernel freezes is reset.
//
// Only disarm() disarms it. A crash, and this object's end, leave it armed.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/loop/worker.hpp"

namespace sc {

class KernelWatchdog {
 public:
  // With an empty path it does nothing.
  KernelWatchdog(EventLoop& loop, Path device);

  // Opening the device arms it. This blocks, so it is for the start, as the last step that can fail.
  Result<> arm();
  // These two work off the loop, and log a failure.
  void disarm();
  void rearm();
  bool is_disarming() const { return disarms_pending_ > 0; }

 private:
  void start_feeding(std::optional<Duration> timeout);
  void feed();

  Path path_;
  std::shared_ptr<Fd> device_ = std::make_shared<Fd>();  // after arm(), only the writer touches it
  Duration interval_{};
  Timer timer_;
  Worker writer_;
  int disarms_pending_ = 0;
  bool armed_ = false;
  bool writing_ = false;
  bool failing_ = false;
};

}  // namespace sc
