#include "scored/core/ports/port_tracker.hpp"

#include <algorithm>
#include <tuple>

namespace sc {
namespace {

bool answers_to(const PortSample& port, const std::string& name) {
  return name == port.name || name == port.rdma_name || port.rdma_name.starts_with(name + ":");
}

const std::string& name_of(const PortHistory& port) { return port.last().name; }

}  // namespace

PortTracker::PortTracker(Words named, TimePoint now) : named_(std::move(named)) {
  add_placeholders(PortState::kUnknown, now);
  keep_most_important();
}

std::vector<LogLine> PortTracker::on_samples(std::vector<PortSample> samples, TimePoint now) {
  for (const auto& sample : samples) forget_former_names(sample);
  for (auto& port : ports_) {
    const auto sample = std::ranges::find(samples, name_of(port), &PortSample::name);
    if (sample == samples.end()) {
      port.on_absence(PortState::kMissing, now);
    } else {
      port.on_sample(std::move(*sample), now);
      samples.erase(sample);
    }
  }
  for (auto& sample : samples) ports_.emplace_back(std::move(sample), now);
  add_placeholders(PortState::kMissing, now);
  keep_most_important();

  std::vector<LogLine> lines;
  for (auto& port : ports_) {
    if (auto line = port.take_log_line(now)) lines.push_back(std::move(*line));
  }
  return lines;
}

void PortTracker::on_stall(TimePoint now) {
  for (auto& port : ports_) port.on_absence(PortState::kUnknown, now);
}

// Drops the entries that describe this port under another name. Otherwise a renamed device, or a placeholder
// for a configured port, would be reported as missing for ever.
void PortTracker::forget_former_names(const PortSample& sample) {
  std::erase_if(ports_, [&](const PortHistory& port) {
    const PortSample& known = port.last();
    if (known.name == sample.name) return false;
    if (!port.has_existed()) return answers_to(sample, known.name);
    return (!sample.rdma_name.empty() && known.rdma_name == sample.rdma_name) ||
           (sample.net_instance != 0 && known.net_instance == sample.net_instance);
  });
}

void PortTracker::add_placeholders(PortState state, TimePoint now) {
  for (const auto& name : named_) {
    if (std::ranges::any_of(ports_, [&](const PortHistory& port) { return answers_to(port.last(), name); })) {
      continue;
    }
    const bool is_rdma = name.find(':') != std::string::npos;
    ports_.emplace_back(PortSample{.name = name, .rdma_name = is_rdma ? name : "", .state = state}, now);
  }
}

// Sorts the ports by importance and keeps the first kMaxPorts. The sort is stable, so a new port displaces only
// one that matters less.
void PortTracker::keep_most_important() {
  std::ranges::stable_sort(ports_, std::greater{}, [this](const PortHistory& port) {
    const PortSample& last = port.last();
    const bool is_named = std::ranges::any_of(named_, [&](const auto& name) { return answers_to(last, name); });
    const bool is_full = ports_.size() > kMaxPorts;
    return std::tuple(is_named, port.has_had_cable(), !last.rdma_name.empty(),
                      is_full && last.state != PortState::kMissing);
  });
  if (ports_.size() > kMaxPorts) ports_.erase(ports_.begin() + kMaxPorts, ports_.end());
}

std::vector<pb::Port> PortTracker::reports() const {
  std::vector<pb::Port> reports;
  reports.reserve(ports_.size());
  for (const auto& port : ports_) reports.push_back(port.report());
  return reports;
}

}  // namespace sc
