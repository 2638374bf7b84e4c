#include "score/local/ports.hpp"

#include <sys/socket.h>

#include "libcomm/stream/socket_address.hpp"

namespace sc {

Result<Fd> bind_everywhere(std::uint16_t port) {
  const int on = 1;
  const int off = 0;
  // The kernel may have no IPv6.
  for (const sa_family_t family : {sa_family_t{AF_INET6}, sa_family_t{AF_INET}}) {
    Fd bound(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const SocketAddress address = SocketAddress::any(family, port);
    setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (family == AF_INET6) setsockopt(bound.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(bound.get(), address.get(), address.size()) == 0) return bound;
  }
  return fail_errno("cannot reserve a port");
}

std::uint16_t port_of(const Fd& bound) {
  // Both families keep the port in the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(bound.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace sc
