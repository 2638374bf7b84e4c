// Sums up how one node's ranks spend their time, from glances at their main threads. The watcher compares the
// result with that of their peers, to find stragglers.
#pragma once

#include <vector>

#include "libbase/time/time.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

struct Glance {
  bool is_waiting = false;  // The thread sleeps on a lock or a socket.
  // These two have grown since the last glance by this much.
  Duration ran{};
  Duration delayed{};
};

// Returns whether a thread that sleeps in this kernel function waits for someone else, and not for a timer or a
// disk.
bool is_waiting_for_others(std::string_view kernel_wait);

class PaceCore {
 public:
  // A span is measured in parts, so that a rank which is slow only now and then is not taken for a steady
  // straggler.
  static constexpr std::uint32_t kParts = 4;
  static constexpr std::uint32_t kGlancesPerPart = 32;

  PaceCore(std::size_t ranks, Duration span) : span_(span), ranks_(ranks) {}

  // Returns the time until the next glance. It varies, or the glances could keep hitting one phase of a regular
  // loop.
  Duration pause(std::uint64_t random) const;
  // Takes one glance for each rank.
  void add(const std::vector<Glance>& glances);
  // Forgets the span under way, as after a freeze.
  void restart();
  // Returns the last whole span.
  const pb::Pace& report() const { return report_; }

 private:
  struct Rank {
    // These three are of the part under way.
    std::uint32_t waits = 0;
    Duration ran{};
    Duration delayed{};
    std::uint32_t least_waiting = 100, most_waiting = 0, least_delayed = 100, most_delayed = 0;
  };

  void end_part(Rank& rank) const;

  Duration span_;
  std::vector<Rank> ranks_;
  std::uint32_t glances_ = 0;
  pb::Pace report_;
};

}  // namespace sc
