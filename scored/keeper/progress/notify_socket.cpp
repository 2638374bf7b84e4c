#include "scored/keeper/progress/notify_socket.hpp"

#include <array>
#include <cstring>

#include "libbase/os/abstract_socket.hpp"

namespace sc {

Result<NotifySocket> NotifySocket::open(std::string name) {
  Fd endpoint(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!endpoint || setsockopt(endpoint.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      !AbstractName(name).bind(endpoint.get())) {
    return fail_errno("cannot make the socket for NOTIFY_SOCKET");
  }
  return NotifySocket(std::move(name), std::move(endpoint));
}

std::optional<std::string> NotifySocket::receive(uid_t user) const {
  std::array<char, 4096> text{};
  iovec part{text.data(), text.size()};
  // There is no room for descriptors, so the kernel closes any that were sent. That is the answer which a
  // sender of BARRIER=1 waits for.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC);
  if (count < 0) return {};
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS) return "";
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  if (sender.uid != user && sender.uid != 0) return "";
  return std::string(text.data(), static_cast<std::size_t>(count));
}

}  // namespace sc
