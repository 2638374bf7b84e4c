// The names of a job's parts, and the rule that says when one is of no more use.
#pragma once

#include <algorithm>

#include <fmt/core.h>

#include "libbase/text/text.hpp"
#include "libcomm/proto/copies.pb.h"

namespace sc {

inline constexpr const char* kSentPart = "sent";
// The part that a node makes once its ranks have ended belongs to no round.
inline constexpr std::uint32_t kFinalRound = 0;
inline constexpr int kMaxKeptFolders = 16;

inline std::string part_name(std::uint32_t attempt, std::uint32_t round, std::uint32_t row) {
  return fmt::format("{}-{}-{}", attempt, round, row);
}

inline bool is_part_name(std::string_view name) {
  const auto numbers = split(name, '-');
  const auto is_number = [](std::string_view text) { return parse_number<std::uint32_t>(text).has_value(); };
  return name == kSentPart || (numbers.size() == 3 && std::ranges::all_of(numbers, is_number));
}

// Returns whether the part is in neither of the last two generations, and can no longer get into a new one.
inline bool is_obsolete(std::string_view name, const pb::Retention& retention) {
  if (name == kSentPart || !is_part_name(name)) return false;
  const auto numbers = split(name, '-');
  const std::uint32_t attempt = parse_number<std::uint32_t>(numbers[0]).value_or(0);
  const std::uint32_t round = parse_number<std::uint32_t>(numbers[1]).value_or(0);
  const bool is_live = std::ranges::any_of(retention.live(), [&](const pb::Generation& live) {
    return live.attempt() == attempt && (round == kFinalRound || round == live.round());
  });
  if (is_live || attempt > retention.attempt()) return false;
  return attempt < retention.attempt() || (round != kFinalRound && round <= retention.closed_round());
}

}  // namespace sc
