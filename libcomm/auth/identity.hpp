// The identities that the ends of a channel can have. Each has its own key, derived from the cluster key.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sc {

inline constexpr std::string_view kWatcherIdentity = "watcher";
inline constexpr std::string_view kAdminIdentity = "admin";
inline constexpr std::string_view kObserverIdentity = "observer";
inline constexpr std::string_view kNodeIdentityPrefix = "node/";
// The holder may only read and write the copies of the user whose name follows.
inline constexpr std::string_view kCopiesIdentityPrefix = "copies/";

inline std::string node_identity(std::string_view node) {
  return std::string(kNodeIdentityPrefix).append(node);
}

inline std::string copies_identity(std::string_view user) {
  return std::string(kCopiesIdentityPrefix).append(user);
}

inline std::optional<std::string> node_named_by(std::string_view identity) {
  if (!identity.starts_with(kNodeIdentityPrefix)) return {};
  return std::string(identity.substr(kNodeIdentityPrefix.size()));
}

}  // namespace sc
