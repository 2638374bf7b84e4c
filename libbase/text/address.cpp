#include "libbase/text/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/text.hpp"

namespace sc {
namespace {

bool is_ip(int family, std::string_view host) {
  // inet_pton() is not shown the interface after a '%', and it stops at a NUL, so both are checked here.
  const auto percent = host.find('%');
  if (percent != std::string_view::npos && !is_host_name(host.substr(percent + 1))) return false;
  const std::string address(host.substr(0, percent));
  in6_addr parsed{};
  return address.find('\0') == std::string::npos && inet_pton(family, address.c_str(), &parsed) == 1;
}

}  // namespace

std::string Address::text() const {
  return is_ip(AF_INET6, host) ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Address::is_numeric() const { return is_ip(AF_INET, host) || is_ip(AF_INET6, host); }

bool Address::is_loopback() const {
  return to_lower(host) == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric());
}

std::optional<std::string> subnet_of(std::string_view address_and_prefix) {
  const auto parts = split(address_and_prefix, '/');
  const int family = is_ip(AF_INET, parts.front()) ? AF_INET : AF_INET6;
  const auto prefix = parse_number<unsigned>(parts.back());
  std::array<unsigned char, sizeof(in6_addr)> bytes{};
  if (parts.size() != 2 || !prefix || inet_pton(family, std::string(parts.front()).c_str(), bytes.data()) != 1)
    return {};
  if (family == AF_INET6 && bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80) return {};
  for (std::size_t bit = *prefix; bit < bytes.size() * 8; ++bit)
    bytes[bit / 8] &= static_cast<unsigned char>(~(0x80U >> (bit % 8)));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return fmt::format("{}/{}", inet_ntop(family, bytes.data(), text.data(), text.size()), *prefix);
}

bool is_host_name(std::string_view name) {
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return !name.empty() && name.size() <= 200 && plain(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name,
                             [&](unsigned char c) { return plain(c) || c == '.' || c == '-' || c == '_'; });
}

Result<Address> parse_address(std::string_view text, std::uint16_t default_port) {
  std::string_view host = trim(text);
  std::optional<std::uint16_t> port = default_port;
  const auto colon = host.rfind(':');
  if (colon != std::string_view::npos && !host.ends_with(']') && !is_ip(AF_INET6, host)) {
    port = parse_number<std::uint16_t>(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_host_name(host) && !is_ip(AF_INET6, host)) {
    return fail(R"(is not an address; write it like "head", "head:{0}" or "[fd00::1]:{0}")", default_port);
  }
  // The resolver would accept "9990" as an address, and would read "10.0.0.010" in octal.
  if (host.find_first_not_of("0123456789.") == std::string_view::npos && !is_ip(AF_INET, host)) {
    return fail(R"(is not an address; write a host name, or four numbers with no leading zeros: "10.0.0.1:{}")",
                default_port);
  }
  if (!port || *port == 0) return fail("has a bad port; use a number from 1 to 65535");
  return Address{std::string(host), *port};
}

Result<std::vector<Address>> expand_addresses(std::string_view pattern, std::uint16_t default_port) {
  // The brackets around an IPv6 address are not a range.
  if (auto single = parse_address(pattern, default_port); single && single->is_numeric()) {
    return std::vector{*single};
  }
  const auto texts = expand_hostlist(pattern);
  if (!texts) return fail(texts.error());
  std::vector<Address> addresses;
  for (const auto& text : *texts) {
    auto address = parse_address(text, default_port);
    if (!address) return fail(address.error());
    addresses.push_back(std::move(*address));
  }
  return addresses;
}

}  // namespace sc
