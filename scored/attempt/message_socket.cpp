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
    // What a broken socket cannot take is dropped; receive() reports the break.
    queue_.consume(count < 0 ? bytes.size() : static_cast<std::size_t>(count));
  }
}

Result<> MessageSocket::receive(const std::function<void(std::string_view)>& on_message) {
  static std::array<char, 64 * kKiB> buffer;
  const ssize_t count = recv(fd_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (count <= 0) return fail("the other end has gone");
  decoder_.feed({buffer.data(), static_cast<std::size_t>(count)});
  while (true) {
    const auto next = decoder_.next();
    if (!next) return fail(next.error());
    const std::optional<std::string_view>& frame = *next;
    if (!frame) return {};
    on_message(*frame);
  }
}

}  // namespace sc
