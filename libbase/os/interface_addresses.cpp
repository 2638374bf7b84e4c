#include "libbase/os/interface_addresses.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <array>
#include <bit>
#include <memory>
#include <span>

namespace sc {
namespace {

template <typename Ip>
std::string with_prefix(int family, const Ip& address, const Ip& mask) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, &address, text.data(), text.size());
  int prefix = 0;
  for (const std::byte byte : std::as_bytes(std::span(&mask, 1))) {
    prefix += std::popcount(std::to_integer<unsigned>(byte));
  }
  return fmt::format("{}/{}", text.data(), prefix);
}

std::optional<std::string> address_text(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || entry.ifa_netmask == nullptr) return {};
  if (entry.ifa_addr->sa_family == AF_INET) {
    return with_prefix(AF_INET, reinterpret_cast<const sockaddr_in*>(entry.ifa_addr)->sin_addr,
                       reinterpret_cast<const sockaddr_in*>(entry.ifa_netmask)->sin_addr);
  }
  if (entry.ifa_addr->sa_family != AF_INET6) return {};
  const in6_addr& address = reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr;
  if (IN6_IS_ADDR_LINKLOCAL(&address)) return {};
  return with_prefix(AF_INET6, address, reinterpret_cast<const sockaddr_in6*>(entry.ifa_netmask)->sin6_addr);
}

}  // namespace

Result<InterfaceAddresses> read_interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return fail_errno("cannot list this host's addresses");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  InterfaceAddresses addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    // An alias is listed as "eth0:1".
    const std::string device(split(entry->ifa_name, ':').front());
    if (auto text = address_text(*entry)) addresses[device].push_back(std::move(*text));
  }
  return addresses;
}

}  // namespace sc
