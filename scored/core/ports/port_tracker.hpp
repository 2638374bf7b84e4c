// Turns samples of a node's ports into the reports that its heartbeats carry. Knows no file or clock.
#pragma once

#include <vector>

#include "scored/core/ports/port_history.hpp"

namespace sc {

inline constexpr std::size_t kMaxPorts = 64;

class PortTracker {
 public:
  // `named` is the config's `links`: "eth1", "mlx5_0:1" or "mlx5_0". These are reported even if they do not
  // exist, and as "unknown" until the first sample.
  PortTracker(Words named, TimePoint now);

  // Every port that there is, each name once. The caller samples often, changes or not: a line that was held
  // back comes with a later sample.
  std::vector<LogLine> on_samples(std::vector<PortSample> samples, TimePoint now);
  // A sample is overdue, so no port can be vouched for.
  void on_stall(TimePoint now);

  // The named ones first.
  std::vector<pb::Port> reports() const;

 private:
  void forget_former_names(const PortSample& sample);
  void stand_in_for_named_ports(PortState state, TimePoint now);
  void keep_the_most_wanted();

  Words named_;
  std::vector<PortHistory> ports_;
};

}  // namespace sc
