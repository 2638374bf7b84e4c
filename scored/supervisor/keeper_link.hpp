// scored's end of the socket to one keeper.
#pragma once

#include <optional>

#include "libcomm/loop/event_loop.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/message_socket.hpp"

namespace sc {

class KeeperLink {
 public:
  // Only `on_close` may destroy the link.
  KeeperLink(EventLoop& loop, Fd socket, std::function<void(const pb::FromKeeper&)> on_message,
             Callback on_close);

  void send(const pb::ToKeeper& message);
  // Sends a control, replacing any earlier one that still waits for room. So a stopped keeper costs no memory.
  void send_control(const pb::Control& control);

 private:
  void read();
  void write();

  FdWatch watch_;
  MessageSocket socket_;
  std::function<void(const pb::FromKeeper&)> on_message_;
  Callback on_close_;
  std::optional<pb::ToKeeper> control_;
  bool awaiting_room_ = false;
};

}  // namespace sc
