// Decides when a connection to the watcher has been silent for so long that scored should dial it afresh. TCP's
// own retries back off so far that they would notice a mended cable much too late.
#pragma once

#include "libbase/time/time.hpp"

namespace sc {

class PathSilence {
 public:
  void on_heartbeat_sent(TimePoint now) {
    if (unanswered_ == 0) since_ = now;
    ++unanswered_;
  }
  // Notes that the connection has just opened, or has brought a message.
  void on_sign_of_life() { unanswered_ = 0; }

  bool awaits_answer() const { return unanswered_ > 0; }
  bool should_redial(TimePoint now, Duration timeout) const {
    return unanswered_ > kToleratedHeartbeats && now - since_ > timeout;
  }

 private:
  // Several must go unanswered, so that a stall of scored itself is not blamed on the connection.
  static constexpr unsigned kToleratedHeartbeats = 3;

  unsigned unanswered_ = 0;
  TimePoint since_;
};

}  // namespace sc
