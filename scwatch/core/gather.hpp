// Collects the rounds of one attempt's all-gather. It is never stored: nodes repeat their last two parts.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class Gather {
 public:
  enum class Outcome : std::uint8_t { kWaiting, kJustCompleted, kWasComplete, kTooLarge };

  explicit Gather(std::size_t nodes = 0) : nodes_(nodes) {}

  Outcome add(std::uint32_t number, std::size_t position, const std::string& part) {
    if (!rounds_.empty() && number + 1 < rounds_.rbegin()->first) return Outcome::kWaiting;
    Round& round = rounds_[number];
    if (rounds_.size() > 2) rounds_.erase(rounds_.begin());
    if (round.parts.size() == nodes_) return Outcome::kWasComplete;
    if (round.parts.contains(position)) return Outcome::kWaiting;
    if (round.bytes + part.size() > kMaxBytes) return Outcome::kTooLarge;
    round.bytes += part.size();
    round.parts[position] = part;
    return round.parts.size() == nodes_ ? Outcome::kJustCompleted : Outcome::kWaiting;
  }

  // Of a round that add() has just called complete.
  void fill(std::uint32_t number, pb::Exchange& exchange) const {
    exchange.set_round(number);
    for (const auto& [position, part] : rounds_.at(number).parts) exchange.add_parts(part);
  }

  bool has(std::uint32_t number, std::size_t position) const {
    return rounds_.contains(number) && rounds_.at(number).parts.contains(position);
  }

  bool lacks(std::uint32_t number, std::size_t position) const {
    return rounds_.contains(number) && !rounds_.at(number).parts.contains(position);
  }

  // The latest round that any node has joined.
  std::optional<std::uint32_t> latest_round() const {
    return rounds_.empty() ? std::nullopt : std::optional(rounds_.rbegin()->first);
  }

  static constexpr std::size_t kMaxBytes = kMaxFrameBytes - kMiB;

 private:
  struct Round {
    std::map<std::size_t, std::string> parts;
    std::size_t bytes = 0;
  };

  std::size_t nodes_;
  std::map<std::uint32_t, Round> rounds_;
};

}  // namespace sc
