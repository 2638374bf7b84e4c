// Tells systemd, where it started this daemon, that the daemon is ready and that its loop still turns.
// libsystemd's sd_notify would do, but it blocks when the socket is full.
#pragma once

#include <string>

#include "libcomm/loop/event_loop.hpp"

namespace sc {

class ServiceManager {
 public:
  // Make it once the daemon listens.
  explicit ServiceManager(EventLoop& loop);

 private:
  bool tell(std::string_view state) const;
  void report();

  std::string address_;
  Fd socket_;
  Duration interval_{};  // 0 without a watchdog
  bool announced_ = false;
  unsigned failures_ = 0;
  Timer timer_;
};

}  // namespace sc
