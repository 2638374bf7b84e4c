// The decisions of `score fabric bench`: which paths are measured together, and which are too slow.
#pragma once

#include <array>

#include "score/fabric/live_paths.hpp"

namespace sc {

struct ReadSpeed {
  double gbps = 0;
  double latency_us = 0;
};

struct Measurement {
  enum class Verdict : std::uint8_t { kOk, kSlow, kFailed };

  FabricPath path;
  std::array<ReadSpeed, 2> reads{};  // As read by the end `a`, and by the end `b`.
  Verdict verdict = Verdict::kOk;
  std::string reason;

  // Returns the lower usable rate of the two ends, or 0 if one is not known.
  double expected_gbps() const;
  // Returns the measured rate of the slower direction.
  double gbps() const;
};

// Divides the paths into rounds, as indexes into `paths`. No node is in two paths of a round, so no path
// competes for a port, a bus or a CPU.
std::vector<std::vector<std::size_t>> plan_rounds(const std::vector<FabricPath>& paths);
// Marks the paths that carry far less than their rate, or than other paths of that rate.
void flag_slow_paths(std::vector<Measurement>& measurements);

}  // namespace sc
