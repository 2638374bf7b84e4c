#include "scored/output/output_intake.hpp"

#include <sys/socket.h>

#include <array>

#include "libbase/os/socket_file.hpp"

namespace sc {
namespace {

constexpr Duration kAcceptPause = 100ms;
// A keeper runs no further ahead than its reader allows, so a turn ends long before this.
constexpr std::size_t kMostBytesInTurn = 16 * kMiB;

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
    // With no descriptor free, the caller stays pending and the loop would spin.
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
  std::array<char, 64 * kKiB> buffer{};
  for (std::size_t taken = 0; taken < kMostBytesInTurn;) {
    const ssize_t count = recv(sender.watch.fd(), buffer.data(), buffer.size(), 0);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    taken += static_cast<std::size_t>(count);
    sender.decoder.feed({buffer.data(), static_cast<std::size_t>(count)});
    while (true) {
      const auto next = sender.decoder.next();
      if (!next) return false;
      const std::optional<std::string_view>& frame = *next;
      if (!frame) break;
      if (pb::OutputPiece piece; parse_message(*frame, piece)) on_piece_(piece);
    }
  }
  return true;
}

void OutputIntake::catch_up() {
  accept_callers();
  senders_.remove_if([this](Sender& sender) { return !receive(sender); });
}

}  // namespace sc
