// The identity of a user who does not hold the cluster key: "user/EXPIRY/NAME". Its key is derived from the
// whole text, so the holder can change neither part.
#pragma once

#include <optional>
#include <string>

#include <fmt/core.h>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

struct UserIdentity {
  std::string name;
  WallTime expiry;  // New connections are refused after this. Those that are open stay open.

  std::string text() const { return fmt::format("user/{}/{}", to_unix_ms(expiry), name); }
};

inline std::optional<UserIdentity> user_named_by(std::string_view identity) {
  const auto parts = split(identity, '/');
  if (parts.size() != 3 || parts[0] != "user" || parts[2].empty()) return {};
  const auto expiry = parse_number<std::int64_t>(parts[1]);
  if (!expiry) return {};
  return UserIdentity{std::string(parts[2]), from_unix_ms(*expiry)};
}

}  // namespace sc
