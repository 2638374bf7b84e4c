// An IP address and port in the kernel's form, and the lookup that finds one for a name.
#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>
#include <vector>

#include "libbase/text/address.hpp"

namespace sc {

class SocketAddress {
 public:
  // Copies an address. An IPv4 address that is mapped into IPv6 becomes plain IPv4.
  explicit SocketAddress(const sockaddr& address);
  static SocketAddress loopback(std::uint16_t port);
  static SocketAddress any(sa_family_t family, std::uint16_t port);

  sockaddr* get() { return &address_.plain; }
  const sockaddr* get() const { return &address_.plain; }
  socklen_t size() const { return is_v4() ? sizeof address_.v4 : sizeof address_.v6; }
  bool is_v4() const { return address_.plain.sa_family == AF_INET; }
  std::string host() const;

  // Returns the interface of this host that has the address, if one does. It never blocks.
  std::optional<std::string> interface() const;

 private:
  SocketAddress() = default;

  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr plain;
  } address_{};
};

// Returns a host's addresses, with IPv4 first. It blocks unless the host is numeric.
Result<std::vector<SocketAddress>> look_up(const Address& address);

}  // namespace sc
