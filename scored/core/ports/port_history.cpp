#include "scored/core/ports/port_history.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libbase/link_errors.hpp"

namespace sc {
namespace {

constexpr Duration kLogWindow = 1min;
constexpr int kLinesPerWindow = 6;

std::string state_name(PortState state) {
  switch (state) {
    case PortState::kUnknown: return "unknown";
    case PortState::kMissing: return "missing";
    case PortState::kDown: return "down";
    case PortState::kInit: return "init";
    case PortState::kArmed: return "armed";
    case PortState::kActive: break;
  }
  return "active";
}

std::string describe_change(PortState from, PortState to) {
  if (from == PortState::kUnknown) return "could be read again, and was " + state_name(to);
  switch (to) {
    case PortState::kUnknown: return "could not be read from sysfs";
    case PortState::kMissing: return "was removed";
    case PortState::kDown: return from == PortState::kMissing ? "was added, with its link down" : "went down";
    case PortState::kInit: return "began to wait for a subnet manager";
    case PortState::kArmed: return "was armed, but not yet active";
    case PortState::kActive: break;
  }
  return "came up";
}

// Returns how much a counter rose. One that went backwards was cleared by somebody, and counts as unchanged.
std::uint64_t rise(std::optional<std::uint64_t> before, std::optional<std::uint64_t> after) {
  return before && after && *after > *before ? *after - *before : 0;
}

bool is_replaced(std::uint64_t before, std::uint64_t after) {
  return before != 0 && after != 0 && before != after;
}

// Counts the flaps between two samples, leaving out a change of state that the samples show themselves.
std::uint64_t count_flaps(const PortSample& before, const PortSample& after) {
  const bool was_up = before.state == PortState::kActive;
  const bool is_up = after.state == PortState::kActive;
  std::uint64_t changes = rise(before.carrier_changes, after.carrier_changes);
  if (changes > 0 && was_up != is_up) --changes;
  // Around a change of state, link_downed may rise a sample late, or more than once.
  return std::max(changes / 2, was_up && is_up ? rise(before.link_downed, after.link_downed) : 0);
}

}  // namespace

PortHistory::PortHistory(PortSample first, TimePoint now)
    : last_(std::move(first)), quiet_since_(now), drained_at_(now) {
  note_state();
}

void PortHistory::note_state() {
  has_existed_ = has_existed_ || last_.state > PortState::kMissing;
  has_had_cable_ = has_had_cable_ || last_.state > PortState::kDown;
}

void PortHistory::on_sample(PortSample sample, TimePoint now) {
  // If the RDMA device has gone, the port counts as missing even though its network device is still there.
  if (sample.rdma_name.empty() && last_.rdma_instance != 0) return on_absence(PortState::kMissing, now);
  if (last_.state == PortState::kUnknown && !has_existed_) {
    quiet_since_ = now;
  } else {
    compare(sample, now);
  }
  if (sample.state != PortState::kActive && sample.addresses.empty()) sample.addresses = last_.addresses;
  if (sample.state == PortState::kActive && last_.state == PortState::kActive) {
    // A value that could not be read keeps its old reading, so that the next sample is compared with that.
    sample.errors.merge(last_.errors);
    if (sample.rate_mbps == 0) sample.rate_mbps = last_.rate_mbps;
  }
  last_ = std::move(sample);
  note_state();
}

void PortHistory::on_absence(PortState state, TimePoint now) {
  if (has_existed_ && state != last_.state) disturb(describe_change(last_.state, state), 1, now);
  // A stall of sysfs is logged once for all ports, so no port logs a line of its own.
  if (state == PortState::kUnknown) unlogged_ = 0;
  last_.state = state;
}

void PortHistory::compare(const PortSample& sample, TimePoint now) {
  const bool same_state = sample.state == last_.state;
  const bool replaced = is_replaced(last_.net_instance, sample.net_instance) ||
                        is_replaced(last_.rdma_instance, sample.rdma_instance);
  if (replaced && same_state) return disturb("was removed and added again", 1, now);
  if (const std::uint64_t flaps = replaced ? 0 : count_flaps(last_, sample); flaps > 0) {
    disturb(flaps == 1 ? "flapped" : fmt::format("flapped {} times", flaps), flaps, now);
    if (same_state) return;
  }
  if (!same_state) return disturb(describe_change(last_.state, sample.state), 1, now);
  if (sample.state != PortState::kActive) return;

  if (is_replaced(last_.rate_mbps, sample.rate_mbps)) {
    disturb(
        fmt::format("changed its rate from {:g} to {:g} Gb/s", last_.rate_mbps / 1e3, sample.rate_mbps / 1e3),
        1, now);
  }
  judge_errors(sample, now);
  note_saturation(sample, now);
}

void PortHistory::judge_errors(const PortSample& sample, TimePoint now) {
  const double seconds = std::chrono::duration<double>(now - drained_at_).count();
  const double allowed = allowed_bit_errors(last_.rate_mbps / 1e3, seconds);
  drained_at_ = now;
  Words rises;
  for (const auto& [counter, count] : sample.errors) {
    const auto before = last_.errors.find(counter);
    const std::uint64_t added = before == last_.errors.end() ? 0 : rise(before->second, count);
    bool is_too_many = added > 0;
    if (counts_bit_errors(counter)) {
      double& excess = excess_errors_[counter];
      excess += static_cast<double>(added) - allowed;
      is_too_many = excess > kErrorBurst;
      // Errors that overflow the bucket are forgotten, so that a link is stable soon after its errors stop.
      excess = std::clamp(excess, 0.0, kErrorBurst);
    }
    if (is_too_many) rises.push_back(fmt::format("{} more {}", added, counter));
  }
  if (!rises.empty()) disturb("counted " + join(rises, " and "), 1, now);
}

// Reports each counter that has reached its maximum, but only once. The errors may be long past, so they must
// not keep the port from becoming stable.
void PortHistory::note_saturation(const PortSample& sample, TimePoint now) {
  auto counters = sample.errors;
  // Only InfiniBand's link_downed is checked: Ethernet shows flaps in carrier_changes, and some of its drivers
  // have a wider counter.
  if (sample.infiniband && sample.link_downed) counters["link_downed"] = *sample.link_downed;
  Words full;
  for (const auto& [counter, count] : counters) {
    if (!is_saturated(counter, count)) {
      saturated_.erase(counter);
    } else if (saturated_.insert(counter).second) {
      full.push_back(fmt::format("{} at {}", counter, count));
    }
  }
  if (full.empty()) return;
  disturb(fmt::format("has saturated {}, so more errors will not show until its counters are cleared",
                      join(full, " and ")),
          1, now);
}

void PortHistory::disturb(std::string what, std::uint64_t times, TimePoint now) {
  quiet_since_ = now;
  disturbances_ += static_cast<std::uint32_t>(times);
  last_disturbance_ = std::move(what);
  ++unlogged_;
}

std::optional<LogLine> PortHistory::take_log_line(TimePoint now) {
  if (!has_had_cable_) unlogged_ = 0;
  if (unlogged_ == 0) return {};
  if (now >= log_window_end_) {
    log_window_end_ = now + kLogWindow;
    lines_left_ = kLinesPerWindow;
  }
  if (lines_left_ == 0) return {};
  --lines_left_;
  const bool has_two_names = !last_.rdma_name.empty() && last_.rdma_name != last_.name;
  std::string message = fmt::format("port {}{} {}", last_.name,
                                    has_two_names ? " (" + last_.rdma_name + ")" : "", last_disturbance_);
  if (unlogged_ > 1) message += fmt::format(", after {} not logged", count_of(unlogged_ - 1, "change"));
  unlogged_ = 0;
  const bool came_up = last_disturbance_ == describe_change(PortState::kDown, PortState::kActive);
  return LogLine{came_up ? Level::kInfo : Level::kWarning, {}, std::move(message)};
}

pb::Port PortHistory::report() const {
  pb::Port port;
  port.set_name(last_.name);
  port.set_rdma_name(last_.rdma_name);
  port.set_infiniband(last_.infiniband);
  port.set_up(last_.state == PortState::kActive);
  port.set_state(state_name(last_.state));
  // A port that is down still claims a rate.
  port.set_rate_mbps(last_.state > PortState::kDown ? last_.rate_mbps : 0);
  port.set_quiet_since(to_stamp(quiet_since_));
  port.set_disturbances(disturbances_);
  port.set_last_disturbance(last_disturbance_);
  port.mutable_addresses()->Assign(last_.addresses.begin(), last_.addresses.end());
  return port;
}

}  // namespace sc
