#include "scfabric/survey/far_counters.hpp"

#include <thread>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"
#include "scfabric/survey/rises.hpp"

namespace sc {
namespace {

using namespace topo;

constexpr Duration kReadingLimit = 3s;

struct Target {
  const Device* device;
  Port* port;
  std::optional<unsigned> lid;
  TimePoint read_at;
};

std::vector<Target> active_ports(Fabric& subnet) {
  std::vector<Target> targets;
  for (Device& device : subnet.devices) {
    for (Port& port : device.ports) {
      if (port.number == 0 || port.state != PortState::kActive) continue;
      const bool is_switch = device.kind == Device::Kind::kSwitch;
      targets.push_back({&device, &port, is_switch ? device.ports.front().lid : port.lid});
    }
  }
  return targets;
}

void read_all(const ManagementPort& sender, std::vector<Target>& targets) {
  const TimePoint deadline = boot_now() + kReadingLimit;
  for (auto& [device, port, lid, read_at] : targets) {
    if (boot_now() >= deadline) return;
    auto counters = is_unicast_lid(lid) ? sender.ask_counters(lid.value_or(0), port->number) : std::nullopt;
    if (!counters) continue;
    port->rises = rises_between(port->counters, *counters);
    if (!port->rises.empty()) port->watched_seconds = in_seconds(boot_now() - read_at);
    port->counters = std::move(*counters);
    read_at = boot_now();
  }
}

}  // namespace

void watch_far_counters(const ManagementPort& sender, Fabric& subnet) {
  std::vector<Target> targets = active_ports(subnet);
  if (targets.empty()) return;
  read_all(sender, targets);
  std::this_thread::sleep_for(kCounterWatch);
  read_all(sender, targets);
  Words unread;
  for (const auto& [device, port, lid, read_at] : targets) {
    if (port->rises.empty()) unread.push_back(fmt::format("\"{}\" port {}", device->description, port->number));
  }
  if (unread.empty()) return;
  subnet.gaps.push_back(fmt::format("The error counters of {} were not read within {}: {}.",
                                    count_of(unread.size(), "port"), format_duration(kReadingLimit),
                                    printable(join(unread, ", "), 300)));
}

}  // namespace sc
