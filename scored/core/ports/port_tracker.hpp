// Turns samples of a node's ports into the reports that its heartbeats carry. It reads no file or clock.
#pragma once

#include <vector>

#include "scored/core/ports/port_history.hpp"

namespace sc {

inline constexpr std::size_t kMaxPorts = 64;

class PortTracker {
 public:
  // `named` is the config's `links`, such as "eth1", "mlx5_0:1" or "mlx5_0". These ports are reported even if
  // they do not exist, and are "unknown" until the first sample.
  PortTracker(Words named, TimePoint now);

  // Takes one sample of every port, and returns the lines to log. Call it regularly even if nothing has
  // changed, because a line that the rate limit held back is returned by a later call.
  std::vector<LogLine> on_samples(std::vector<PortSample> samples, TimePoint now);
  // Marks every port as unknown, because a sample is overdue.
  void on_stall(TimePoint now);

  // Returns a report for each port, the configured ones first.
  std::vector<pb::Port> reports() const;

 private:
  void forget_former_names(const PortSample& sample);
  void add_placeholders(PortState state, TimePoint now);
  void keep_most_important();

  Words named_;
  std::vector<PortHistory> ports_;
};

}  // namespace sc
