// Signals at once that a network device or address has changed. The next sample finds out what the change was.
#pragma once

#include <optional>

#include "libcomm/loop/event_loop.hpp"

struct mnl_socket;

namespace sc {

class NetlinkEvents {
 public:
  NetlinkEvents(EventLoop& loop, Callback on_change) : loop_(loop), on_change_(std::move(on_change)) {}

  Result<> start();
  bool is_listening() const { return watch_.has_value(); }

 private:
  void drain();

  EventLoop& loop_;
  Callback on_change_;
  std::shared_ptr<mnl_socket> socket_;
  std::optional<FdWatch> watch_;
};

}  // namespace sc
