#include "scfabric/survey/discovery.hpp"

#include <infiniband/ibnetdisc.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>
#include <utility>

#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"
#include "libtopo/names.hpp"
#include "scfabric/survey/rises.hpp"

namespace sc {
namespace {

using namespace topo;

// These values are from PortInfo, in volume 1 of the InfiniBand specification.
constexpr unsigned kRunsManager = 1U << 1U;
constexpr unsigned kHasExtendedSpeeds = 1U << 14U;
constexpr std::array kPhysicalStates{
    "", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest"};
constexpr std::array kWidthBits{1U, 4U, 8U, 12U, 2U};
constexpr unsigned kUpToFourLanes = 0b10011;
constexpr std::array kSpeedBits{Speed::kSdr, Speed::kDdr, Speed::kQdr, Speed::kFdr10,
                                Speed::kFdr, Speed::kEdr, Speed::kHdr, Speed::kNdr};

// Sets of widths and speeds, a bit for each entry of the tables above.
struct Modes {
  unsigned widths = 0;
  unsigned speeds = 0;
};

template <typename Value, std::size_t kSize>
Value best_of(unsigned bits, const std::array<Value, kSize>& values) {
  Value best{};
  for (const Value value : values) {
    if ((bits & 1U) != 0) best = std::max(best, value);
    bits >>= 1U;
  }
  return best;
}

Signalling best_of(Modes modes) {
  return {best_of(modes.widths, kWidthBits), best_of(modes.speeds, kSpeedBits)};
}

bool is_switch(const ibnd_node_t& node) { return node.type == IB_NODE_SWITCH; }

// A switch keeps its capabilities on port 0.
unsigned capabilities_of(const ibnd_port_t& port) {
  const ibnd_port_t* holder = is_switch(*port.node) ? port.node->ports[0] : &port;
  return holder != nullptr ? field_of(holder->info, IB_PORT_CAPMASK_F) : 0;
}

unsigned speeds_of(const ibnd_port_t& port, MAD_FIELDS plain, MAD_FIELDS fdr10, MAD_FIELDS extended) {
  const bool has_extended = (capabilities_of(port) & kHasExtendedSpeeds) != 0;
  return (field_of(port.info, plain) & 0b111U) | (field_of(port.ext_info, fdr10) & 1U) << 3U |
         (has_extended ? field_of(port.info, extended) << 4U : 0);
}

Modes active_modes(const ibnd_port_t& port) {
  return {field_of(port.info, IB_PORT_LINK_WIDTH_ACTIVE_F),
          speeds_of(port, IB_PORT_LINK_SPEED_ACTIVE_F, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F,
                    IB_PORT_LINK_SPEED_EXT_ACTIVE_F)};
}

// Returns the modes that count as possible. A speed that is switched off does not, since that was somebody's
// choice. Nor do more than four lanes, which take another kind of cable.
Modes possible_modes(const ibnd_port_t& port) {
  const Modes active = active_modes(port);
  return {active.widths | (field_of(port.info, IB_PORT_LINK_WIDTH_SUPPORTED_F) & kUpToFourLanes),
          active.speeds | speeds_of(port, IB_PORT_LINK_SPEED_ENABLED_F, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F,
                                    IB_PORT_LINK_SPEED_EXT_ENABLED_F)};
}

LinkEnd end_of(const ibnd_port_t& port) { return {Guid{port.node->guid}, static_cast<unsigned>(port.portnum)}; }

Port describe(const ibnd_port_t& found) {
  Port port{.number = end_of(found).port,
            .state = port_state_of(field_of(found.info, IB_PORT_STATE_F)),
            .link_layer = LinkLayer::kInfiniBand};
  const unsigned physical = field_of(found.info, IB_PORT_PHYS_STATE_F);
  if (physical < kPhysicalStates.size()) port.physical_state = kPhysicalStates.at(physical);
  if (!is_switch(*found.node) || port.number == 0) {
    port.guid = Guid{found.guid};
    port.lid = found.base_lid;
    port.manager_lid = field_of(found.info, IB_PORT_SMLID_F);
  }
  if (port.number == 0 || port.state <= PortState::kDown) return port;
  port.signalling = best_of(active_modes(found));
  port.supported = best_of(possible_modes(found));
  port.rate_gbps = rate_gbps(port.signalling);
  return port;
}

Link link_between(const ibnd_port_t& near, const ibnd_port_t& far) {
  const Modes ours = possible_modes(near);
  const Modes theirs = possible_modes(far);
  return {end_of(near), end_of(far), best_of(active_modes(near)),
          best_of({ours.widths & theirs.widths, ours.speeds & theirs.speeds})};
}

// A port goes on claiming to run a manager that has died, so each is asked.
void add_manager(const ManagementPort& sender, const ibnd_port_t& port, Fabric& fabric) {
  if ((is_switch(*port.node) && port.portnum != 0) || (capabilities_of(port) & kRunsManager) == 0) return;
  // A directed route needs no LID, but it may end on another port of the same adapter.
  auto manager = sender.ask_manager(port.node->path_portid);
  if (!manager || manager->guid != Guid{port.guid}) {
    manager = is_unicast_lid(port.base_lid) ? sender.ask_manager(route_to(port.base_lid)) : std::nullopt;
  }
  if (!manager) return;
  manager->lid = port.base_lid;
  fabric.managers.push_back(std::move(*manager));
}

void add_node(const ManagementPort& sender, const ibnd_node_t& node, Fabric& fabric) {
  Device device{.guid = Guid{node.guid},
                .system_guid = guid_in(node.info, IB_NODE_SYSTEM_GUID_F),
                .description = std::string(trim(node.nodedesc)),
                .port_count = static_cast<unsigned>(node.numports)};
  if (is_switch(node)) device.kind = Device::Kind::kSwitch;
  if (node.type == IB_NODE_ROUTER) device.kind = Device::Kind::kRouter;
  Words silent;
  for (const ibnd_port_t* port : std::span(node.ports, device.port_count + 1)) {
    if (port == nullptr) continue;
    device.ports.push_back(describe(*port));
    add_manager(sender, *port, fabric);
    if (const ibnd_port_t* far = port->remoteport) {
      if (end_of(*port) < end_of(*far)) fabric.links.push_back(link_between(*port, *far));
    } else if (port->portnum != 0 && device.ports.back().state > PortState::kDown) {
      silent.push_back(std::to_string(port->portnum));
    }
  }
  const std::string name = fmt::format("\"{}\" ({})", printable(device.description), to_text(device.guid));
  if (!silent.empty()) {
    fabric.gaps.push_back(
        fmt::format("What is cabled to {}, port {}, did not answer.", name, join(silent, ", ")));
  }
  if (is_switch(node) && device.ports.size() <= device.port_count) {
    fabric.gaps.push_back(fmt::format("The switch {} did not describe all of its ports.", name));
  }
  fabric.devices.push_back(std::move(device));
}

constexpr Duration kReadingLimit = 3s;

struct WatchedPort {
  const Device* device;
  Port* port;
  std::optional<unsigned> lid;
  TimePoint read_at;
};

std::vector<WatchedPort> active_ports(Fabric& subnet) {
  std::vector<WatchedPort> watched;
  for (Device& device : subnet.devices) {
    for (Port& port : device.ports) {
      if (port.number == 0 || port.state != PortState::kActive) continue;
      const bool is_switch = device.kind == Device::Kind::kSwitch;
      watched.push_back({&device, &port, is_switch ? device.ports.front().lid : port.lid});
    }
  }
  return watched;
}

void read_all(const ManagementPort& sender, std::vector<WatchedPort>& watched) {
  const TimePoint deadline = boot_now() + kReadingLimit;
  for (auto& [device, port, lid, read_at] : watched) {
    if (boot_now() >= deadline) return;
    auto counters = is_unicast_lid(lid) ? sender.ask_counters(lid.value_or(0), port->number) : std::nullopt;
    if (!counters) continue;
    const Counters before = std::exchange(port->counters, std::move(*counters));
    note_rises(*port, before, boot_now() - read_at);
    read_at = boot_now();
  }
}

// Fills in the ports' counters and rises. Ports that do not answer, or for which time runs out, make a gap.
void watch_far_counters(const ManagementPort& sender, Fabric& subnet) {
  std::vector<WatchedPort> watched = active_ports(subnet);
  if (watched.empty()) return;
  read_all(sender, watched);
  std::this_thread::sleep_for(kCounterWatch);
  read_all(sender, watched);
  Words unread;
  for (const auto& [device, port, lid, read_at] : watched) {
    if (port->rises.empty()) unread.push_back(fmt::format("\"{}\" port {}", device->description, port->number));
  }
  if (unread.empty()) return;
  subnet.gaps.push_back(fmt::format("The error counters of {} were not read within {}: {}.",
                                    count_of(unread.size(), "port"), format_duration(kReadingLimit),
                                    printable(join(unread, ", "), 300)));
}

}  // namespace

Result<Fabric> discover_subnet(std::string device, unsigned number) {
  ibnd_config_t config{.flags = IBND_CONFIG_MLX_EPI};
  const std::unique_ptr<ibnd_fabric_t, decltype(&ibnd_destroy_fabric)> found(
      ibnd_discover_fabric(device.data(), static_cast<int>(number), nullptr, &config), ibnd_destroy_fabric);
  if (!found || found->nodes == nullptr) return fail("the discovery from {}:{} failed", device, number);
  const auto sender = ManagementPort::open(device, number);
  if (!sender) return fail(sender.error());
  Fabric fabric{.manager_was_sought = true};
  for (const ibnd_node_t* node = found->nodes; node != nullptr; node = node->next)
    add_node(*sender, *node, fabric);
  watch_far_counters(*sender, fabric);
  return fabric;
}

}  // namespace sc
