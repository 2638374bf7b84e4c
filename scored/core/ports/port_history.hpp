// Follows one port's samples over time. It decides which changes are disturbances, which make the port
// unstable, and which of those are logged.
#pragma once

#include <set>

#include "libbase/log_line.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/node.pb.h"
#include "scored/core/ports/port_sample.hpp"

namespace sc {

class PortHistory {
 public:
  PortHistory(PortSample first, TimePoint now);

  void on_sample(PortSample sample, TimePoint now);
  // Notes that the latest reading had no sample of this port. `state` is kMissing or kUnknown.
  void on_absence(PortState state, TimePoint now);
  // Returns a line about the latest change, unless it is already logged or the port has reached its rate limit.
  std::optional<LogLine> take_log_line(TimePoint now);

  pb::Port report() const;
  const PortSample& last() const { return last_; }
  bool has_existed() const { return has_existed_; }
  bool has_had_cable() const { return has_had_cable_; }

 private:
  void note_state();
  void compare(const PortSample& sample, TimePoint now);
  void judge_errors(const PortSample& sample, TimePoint now);
  void note_saturation(const PortSample& sample, TimePoint now);
  void disturb(std::string what, std::uint64_t times, TimePoint now);

  PortSample last_;
  TimePoint quiet_since_;
  std::uint32_t disturbances_ = 0;
  std::string last_disturbance_;
  bool has_existed_ = false;
  bool has_had_cable_ = false;

  // Each counter of bit errors has a leaky bucket. Errors fill it, and it drains at the link's allowed rate.
  std::map<std::string, double> excess_errors_;
  TimePoint drained_at_;
  std::set<std::string> saturated_;  // The counters that have been reported as saturated.

  std::size_t unlogged_ = 0;
  TimePoint log_window_end_;
  int lines_left_ = 0;
};

}  // namespace sc
