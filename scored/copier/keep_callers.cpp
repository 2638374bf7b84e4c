#include "scored/copier/keep_callers.hpp"

#include "libbase/os/abstract_socket.hpp"
#include "libcomm/job/folder_names.hpp"

namespace sc {
namespace {

// More callers than this wait in the socket's backlog.
constexpr int kMaxCallers = 256;

}  // namespace

Result<> KeepCallers::listen(std::string_view mark) {
  listener_.reset(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!AbstractName(keep_socket_name(mark)).bind(listener_.get()) ||
      ::listen(listener_.get(), kMaxCallers) != 0)
    return fail_errno("cannot make the socket for `score keep`");
  return {};
}

int KeepCallers::fd() const { return callers_.size() < kMaxCallers ? listener_.get() : -1; }

void KeepCallers::accept_new() {
  for (int turn = 0; turn < kMaxCallers && fd() >= 0; ++turn) {
    Fd caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!caller) return;
    // Anyone on the host can reach the socket, and could have a generation taken in the middle of a save.
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) continue;
    if (peer.uid == geteuid() || peer.uid == 0) callers_.push_back(std::move(caller));
  }
}

void KeepCallers::answer(std::size_t count, std::string_view text) {
  for (; count > 0 && !callers_.empty(); --count) {
    send(callers_.front().get(), text.data(), text.size(), MSG_NOSIGNAL);
    callers_.pop_front();
  }
}

}  // namespace sc
