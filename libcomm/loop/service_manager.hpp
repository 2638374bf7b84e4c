// Tells systemd that this daemon is ready, and then regularly that its event loop still runs. It does nothing
// unless systemd started the daemon.
#pragma once

#include "libcomm/loop/worker.hpp"

namespace sc {

class ServiceManager {
 public:
  // Reports readiness as soon as the loop runs, so make it only once the daemon listens.
  explicit ServiceManager(EventLoop& loop);

 private:
  void notify();
  void on_notified(bool sent);

  Duration interval_{};  // 0 means that systemd's watchdog is off.
  bool ready_sent_ = false;
  unsigned failures_ = 0;
  Timer timer_;
  Worker sender_;
};

}  // namespace sc
