// The identity behind a dashboard's link: "viewer/EXPIRY/NAME". Its holder may read the records, output and
// saved stacks of that user's jobs, and do nothing else. An empty name stands for all users.
#pragma once

#include "libcomm/auth/user_identity.hpp"

namespace sc {

struct ViewerIdentity {
  std::string name;
  WallTime expiry;

  std::string text() const { return fmt::format("viewer/{}/{}", to_unix_ms(expiry), name); }
  // Returns nothing if all jobs may be seen.
  std::optional<std::string> owner() const { return name.empty() ? std::nullopt : std::optional(name); }
};

inline std::optional<ViewerIdentity> viewer_named_by(std::string_view identity) {
  const auto parts = split(identity, '/');
  if (parts.size() != 3 || parts[0] != "viewer") return {};
  const auto expiry = parse_number<std::int64_t>(parts[1]);
  if (!expiry) return {};
  return ViewerIdentity{std::string(parts[2]), from_unix_ms(*expiry)};
}

// Returns the user whom a connection counts against, if it is made without the cluster key.
inline std::optional<std::string> person_behind(std::string_view identity) {
  if (const auto viewer = viewer_named_by(identity)) return viewer->name;
  if (const auto user = user_named_by(identity)) return user->name;
  return {};
}

}  // namespace sc
