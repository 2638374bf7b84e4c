#include "scored/supervisor/keeper_link.hpp"

namespace sc {

KeeperLink::KeeperLink(EventLoop& loop, Fd socket, std::function<void(const pb::FromKeeper&)> on_message,
                       Callback on_close)
    : watch_(loop, std::move(socket)),
      socket_(watch_.fd()),
      on_message_(std::move(on_message)),
      on_close_(std::move(on_close)) {
  watch_.when_readable([this] { read(); });
}

void KeeperLink::send(const pb::ToKeeper& message) {
  socket_.send(message);
  write();
}

void KeeperLink::send_control(const pb::Control& control) {
  *control_.emplace().mutable_control() = control;
  write();
}

void KeeperLink::read() {
  const auto received = socket_.receive([this](std::string_view bytes) {
    if (pb::FromKeeper message; parse_message(bytes, message)) on_message_(message);
  });
  if (!received) {
    // The callback may destroy this link, so it must not be run as a member.
    const Callback on_close = std::move(on_close_);
    return on_close();
  }
  watch_.when_readable([this] { read(); });
}

void KeeperLink::write() {
  socket_.flush();
  if (control_ && !socket_.has_unsent()) {
    socket_.send(*control_);
    control_.reset();
  }
  if (!socket_.has_unsent() || awaiting_room_) return;
  awaiting_room_ = true;
  watch_.when_writable([this] {
    awaiting_room_ = false;
    write();
  });
}

}  // namespace sc
