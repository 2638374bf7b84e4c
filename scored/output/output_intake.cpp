#include "scored/output/output_intake.hpp"

#include <sys/socket.h>

#include "libbase/os/socket_file.hpp"

namespace sc {
namespace {

constexpr Duration kAcceptPause = 100ms;
// This bounds a turn at 16 MiB. A keeper runs only a little ahead of its reader, so turns end much sooner.
constexpr int kReadsPerTurn = 256;

}  // namespace

Result<> OutputIntake::listen(const Path& state_folder) {
  return listen_in(state_folder, SOCK_STREAM, SOMAXCONN).map([this](Fd listener) {
    listener_ = std::make_unique<FdWatch>(loop_, std::move(listener));
    await_callers();
  });
}

void OutputIntake::await_callers() {
  listener_->when_readable([this] {
    if (accept_callers()) return await_callers();
    // With no descriptor free, the connection stays pending, and without a pause the loop would spin.
    pause_.after(kAcceptPause, [this] { await_callers(); });
  });
}

bool OutputIntake::accept_callers() {
  while (true) {
    Fd caller(accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!caller) return errno == EAGAIN;
    await_bytes(senders_.emplace(senders_.end(), loop_, std::move(caller)));
  }
}

void OutputIntake::await_bytes(Senders::iterator sender) {
  sender->watch.when_readable([this, sender] {
    if (receive(*sender)) {
      await_bytes(sender);
    } else {
      senders_.erase(sender);
    }
  });
}

bool OutputIntake::receive(Sender& sender) {
  const auto on_message = [this](std::string_view bytes) {
    if (pb::OutputPiece piece; parse_message(bytes, piece)) on_piece_(piece);
  };
  return sender.messages.receive(on_message, kReadsPerTurn).has_value();
}

void OutputIntake::catch_up() {
  accept_callers();
  senders_.remove_if([this](Sender& sender) { return !receive(sender); });
}

}  // namespace sc
