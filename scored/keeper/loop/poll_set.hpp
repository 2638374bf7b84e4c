// One call of poll(), with a handler for each descriptor. The keeper needs no larger event loop than this.
#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "libbase/time/clock.hpp"

namespace sc {

class PollSet {
 public:
  // Adds a descriptor to wait for. A negative one is never ready.
  void add(int fd, short events, std::function<void()> on_ready) {
    fds_.push_back({fd, events, 0});
    handlers_.push_back(std::move(on_ready));
  }

  // Waits once, and runs the handlers of the ready descriptors in the order in which they were added.
  void wait(TimePoint deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline - boot_now(), Duration()));
    if (poll(fds_.data(), fds_.size(), deadline == kNever ? -1 : static_cast<int>(left.count())) <= 0) return;
    for (std::size_t i = 0; i < fds_.size(); ++i) {
      if (fds_[i].revents != 0) handlers_[i]();
    }
  }

 private:
  std::vector<pollfd> fds_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace sc
