// Identifiers with types of their own, so that the compiler refuses one in place of another.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include <fmt/core.h>

namespace sc {

enum class JobId : std::uint64_t {};
// An attempt's id is random, so that it cannot repeat after the watcher's store is lost.
enum class AttemptId : std::uint64_t {};
// A peer's id names one connection. The same peer gets a new id when it reconnects.
enum class PeerId : std::uint64_t {};

template <typename Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

inline std::string to_string(AttemptId id) { return fmt::format("{:016x}", raw(id)); }

}  // namespace sc
