#include "scored/attempt/message_socket.hpp"

#include <sys/socket.h>

#include <array>

namespace sc {

void MessageSocket::send(const Message& message) {
  if (!queue_.push(encode_frame(message))) shutdown(fd_, SHUT_RDWR);
  flush();
}

void MessageSocket::flush() {
  while (!queue_.empty()) {
    const std::string_view bytes = queue_.front();
    const ssize_t count = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // Bytes that a broken socket cannot take are dropped, and receive() reports the break.
    queue_.consume(count < 0 ? bytes.size() : static_cast<std::size_t>(count));
  }
}

Result<> MessageSocket::receive(const std::function<void(std::string_view)>& on_message, int max_reads) {
  std::array<char, 64 * kKiB> buffer;  // NOLINT(*-member-init): recv fills the part that is used
  for (int reads = 0; reads < max_reads; ++reads) {
    const ssize_t count = recv(fd_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count <= 0) return fail("the other end has gone");
    decoder_.feed({buffer.data(), static_cast<std::size_t>(count)});
    while (true) {
      const auto next = decoder_.next();
      if (!next) return fail(next.error());
      const std::optional<std::string_view>& frame = *next;
      if (!frame) break;
      on_message(*frame);
    }
  }
  return {};
}

}  // namespace sc
