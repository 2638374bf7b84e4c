// Names one rank for scstack, as an argument of its command line.
#pragma once

#include <optional>

#include <fmt/core.h>

#include "libbase/os/process_tree.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

inline constexpr std::string_view kStackProgram = "scstack";
// scstack gives what it has after this long.
inline constexpr Duration kStackReadLimit = 4s;
// The socket of the first rank's tracer is at this descriptor of scstack, and those of the others follow.
inline constexpr int kFirstTracerFd = 3;

struct RankTarget {
  enum class Home : std::uint8_t {
    kHost,
    kContainer,        // `pid` is the container's first process, which has the tracer.
    kFrozenContainer,  // That process is stopped too, so the keeper has the tracer.
  };
  std::uint32_t rank = 0;
  pid_t pid = 0;  // 0 means that the rank has ended.
  Home home = Home::kHost;

  std::string text() const { return fmt::format("{}:{}:{}", rank, pid, static_cast<int>(home)); }

  static std::optional<RankTarget> parse(std::string_view text) {
    const auto parts = split(text, ':');
    if (parts.size() != 3) return {};
    const auto rank = parse_number<std::uint32_t>(parts[0]);
    const auto pid = parse_number<pid_t>(parts[1]);
    const auto home = parse_number<std::uint8_t>(parts[2]);
    if (!rank || !pid || !home) return {};
    return RankTarget{*rank, *pid, static_cast<Home>(*home)};
  }
};

}  // namespace sc
