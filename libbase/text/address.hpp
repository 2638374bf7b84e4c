// A network address as the user wrote it: a host and a port, before any name lookup.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libbase/result.hpp"

namespace sc {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
  std::string text() const;
  bool is_numeric() const;
  bool is_loopback() const;
};

// Parses an address such as "head", "head:9990", "fd00::1" or "[fd00::1]:9990".
Result<Address> parse_address(std::string_view text, std::uint16_t default_port);
// Parses addresses with host-list ranges in the host or the port: "10.0.0.[1-4]", "localhost:[9901-9904]".
Result<std::vector<Address>> expand_addresses(std::string_view pattern, std::uint16_t default_port);
// Returns an address's subnet, such as "10.0.1.0/24" for "10.0.1.7/24". It returns nothing for a bad address,
// and for IPv6's link-local subnet, which every port is on.
std::optional<std::string> subnet_of(std::string_view address_and_prefix);
// Returns whether `name` starts with a letter or digit, and has only those, '.', '-' and '_'. Such a name is
// safe as a file name or an argument.
bool is_host_name(std::string_view name);

}  // namespace sc
