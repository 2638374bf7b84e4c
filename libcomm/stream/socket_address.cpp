#include "libcomm/stream/socket_address.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libbase/os/fd.hpp"

namespace sc {
namespace {

struct RouteQuestion {
  nlmsghdr header;
  rtmsg route;
  rtattr destination;
  std::array<char, sizeof(in6_addr)> address;
};

struct RouteAnswer {
  nlmsghdr header;
  rtmsg route;
  std::array<char, 1024> attributes;
};

std::optional<std::string> interface_in(std::string_view attributes) {
  rtattr attribute{};
  unsigned index = 0;
  while (attributes.size() >= sizeof attribute + sizeof index) {
    std::memcpy(&attribute, attributes.data(), sizeof attribute);
    if (attribute.rta_type == RTA_OIF) {
      std::memcpy(&index, &attributes[sizeof attribute], sizeof index);
      std::array<char, IF_NAMESIZE> name{};
      if (if_indextoname(index, name.data()) != nullptr) return name.data();
    }
    attributes.remove_prefix(
        std::clamp<std::size_t>(RTA_ALIGN(attribute.rta_len), sizeof attribute, attributes.size()));
  }
  return {};
}

}  // namespace

SocketAddress::SocketAddress(const sockaddr& address) {
  std::memcpy(&address_, &address, address.sa_family == AF_INET6 ? sizeof address_.v6 : sizeof address_.v4);
  if (is_v4() || !IN6_IS_ADDR_V4MAPPED(&address_.v6.sin6_addr)) return;
  const sockaddr_in unmapped{AF_INET, address_.v6.sin6_port, {address_.v6.sin6_addr.s6_addr32[3]}};
  address_.v4 = unmapped;
}

SocketAddress SocketAddress::loopback(std::uint16_t port) {
  SocketAddress made;
  made.address_.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  return made;
}

SocketAddress SocketAddress::any(sa_family_t family, std::uint16_t port) {
  SocketAddress made;
  // IPv4 and IPv6 addresses keep the family and the port in the same place.
  made.address_.v6 = {family, htons(port)};
  return made;
}

std::string SocketAddress::host() const {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(get(), size(), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// This asks for a route, because getifaddrs() waits for a lock that a driver holds while it resets a port.
std::optional<std::string> SocketAddress::interface() const {
  const std::size_t bytes = is_v4() ? sizeof(in_addr) : sizeof(in6_addr);
  RouteQuestion question{
      .header = {.nlmsg_len = static_cast<std::uint32_t>(offsetof(RouteQuestion, address) + bytes),
                 .nlmsg_type = RTM_GETROUTE,
                 .nlmsg_flags = NLM_F_REQUEST},
      .route = {.rtm_family = static_cast<unsigned char>(get()->sa_family),
                .rtm_dst_len = static_cast<unsigned char>(bytes * 8),
                .rtm_flags = RTM_F_FIB_MATCH},
      .destination = {static_cast<unsigned short>(RTA_LENGTH(bytes)), RTA_DST}};
  const void* ip = is_v4() ? static_cast<const void*>(&address_.v4.sin_addr) : &address_.v6.sin6_addr;
  std::memcpy(question.address.data(), ip, bytes);

  const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
  if (send(kernel.get(), &question, question.header.nlmsg_len, 0) < 0) return {};
  RouteAnswer answer{};
  const ssize_t rest =
      recv(kernel.get(), &answer, sizeof answer, 0) - ssize_t{offsetof(RouteAnswer, attributes)};
  if (rest <= 0 || answer.header.nlmsg_type != RTM_NEWROUTE || answer.route.rtm_type != RTN_LOCAL) return {};
  return interface_in({answer.attributes.data(), static_cast<std::size_t>(rest)});
}

Result<std::vector<SocketAddress>> look_up(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | (address.is_numeric() ? AI_NUMERICHOST : 0),
                       .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &list);
  if (error != 0) return fail("cannot look up {}: {}", address.host, gai_strerror(error));
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next)
    found.emplace_back(*entry->ai_addr);
  freeaddrinfo(list);
  std::ranges::stable_partition(found, &SocketAddress::is_v4);
  return found;
}

}  // namespace sc
