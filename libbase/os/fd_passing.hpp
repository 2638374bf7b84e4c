// Sends and receives one packet on a Unix socket, together with open descriptors.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "libbase/os/fd.hpp"

namespace sc {

inline constexpr std::size_t kMaxPassedFds = 8;
using FdControl = std::array<char, CMSG_SPACE(kMaxPassedFds * sizeof(int))>;

template <typename Plain>
std::span<char> bytes_of(Plain& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

// Returns false, with errno set, if the packet was not sent.
inline bool send_with_fds(int socket, std::span<const char> packet, const std::vector<int>& fds) {
  const std::size_t bytes = std::min(fds.size(), kMaxPassedFds) * sizeof(int);
  iovec part{const_cast<char*>(packet.data()), packet.size()};
  alignas(cmsghdr) FdControl control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  if (!fds.empty()) {
    const cmsghdr header{.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(control.data(), &header, sizeof header);
    std::memcpy(control.data() + CMSG_LEN(0), fds.data(), bytes);
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(bytes);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

struct ReceivedPacket {
  ssize_t bytes = 0;  // As recv() returns it.
  std::vector<Fd> fds;
};

inline ReceivedPacket receive_with_fds(int socket, std::span<char> packet) {
  iovec part{packet.data(), packet.size()};
  alignas(cmsghdr) FdControl control{};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  ReceivedPacket received{recvmsg(socket, &message, MSG_CMSG_CLOEXEC)};
  const cmsghdr* header = received.bytes >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return received;
  std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
  for (const int number : numbers) received.fds.emplace_back(number);
  return received;
}

// Returns who is at the other end. If that is unknown, the user is -1.
inline ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), 0};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace sc
