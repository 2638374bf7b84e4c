// Finds ports that are down. Most machines have spare ones, so a finding needs a sign that the port is in use.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

constexpr std::string_view kPlugIn =
    "Push the cable in at both ends and see that the other end is on; if the port stays down, try another "
    "cable.";

constexpr std::string_view kEnableFunction =
    "The physical link is up, so this is likely a virtual function that its host keeps down. There, run "
    "`sudo ip link set PF vf N state auto`. On InfiniBand, also give the function a node GUID and a port GUID, "
    "and turn on virtualization in the subnet manager (`virt_enabled 2` in opensm.conf).";

// A virtual function shares the physical state of its adapter's port, but has a logical state of its own.
bool is_held_down(const Port& port) {
  return port.state == PortState::kDown && to_lower(port.physical_state) == "linkup";
}

bool is_disabled(const Port& port) { return to_lower(port.physical_state) == "disabled"; }

std::string state_of(const Port& port) {
  return port.physical_state.empty() ? "down" : fmt::format("down ({})", port.physical_state);
}

std::string state_of(const Attachment& one) {
  if (one.is_absent()) return "missing";
  if (one.live && one.live->enabled == false) return "switched off";
  return one.port && one.port->state == PortState::kDown ? state_of(*one.port) : "without a carrier";
}

std::string fix_for(const Attachments& down) {
  Words commands;
  for (const Attachment* one : down) {
    if (one->is_absent()) {
      return "Plug in its cable (a DGX Spark hides its adapter without one), or correct the name in netplan.";
    }
    if (!one->live || one->live->enabled != false) continue;
    commands.push_back(fmt::format("`sudo ip link set {} up` on {}", shell_quote(one->where.interface),
                                   place_of_host(one->where.host).name));
  }
  if (!commands.empty()) return "Run " + listed(commands) + ".";
  const auto has_link = [](const Attachment* one) { return one->port && is_held_down(*one->port); };
  return std::string(std::ranges::all_of(down, has_link) ? kEnableFunction : kPlugIn);
}

bool is_meant_to_work(const Inspection& now, const Attachment& one) {
  const Attachment* old = now.saved_attachment(one);
  return !one.addresses.empty() || (old && old->live && !old->is_down() && !old->is_infiniband());
}

// Makes one finding of the members that are down, since both twins and both ends of a cable go down together.
void check_interfaces(Inspection& now, const Members& members) {
  Attachments down = now.attachments(members);
  std::erase_if(down, [&](const Attachment* one) {
    // An InfiniBand port that waits for a subnet manager has no carrier either.
    const bool is_waiting =
        one->port && (one->port->state == PortState::kInit || one->port->state == PortState::kArmed);
    return !one->is_down() || is_waiting || now.is_explained(place_of(*one));
  });
  const auto is_needed = [&](const Attachment* one) { return is_meant_to_work(now, *one); };
  if (std::ranges::none_of(down, is_needed)) return;
  Evidence evidence;
  for (const Attachment* one : down) {
    const Places ends = one->port ? now.both_ends(*one->device, *one->port) : now.both_ends(*one);
    const bool names_peer = ends.size() == 2 && std::ranges::count(down, now.far_end(*one)) == 0;
    evidence.add(ends, fmt::format("{} is {}", names_peer ? with_peer(ends) : ends[0].name, state_of(*one)));
  }
  const Words& addresses = (*std::ranges::find_if(down, is_needed))->addresses;
  now.error("port_down", evidence.places,
            fmt::format("{}, {}.", listed(evidence.facts),
                        addresses.empty() ? "but the link was up when the wiring was saved"
                                          : "so " + addresses.front() + " cannot be reached"),
            fix_for(down));
  now.explain(evidence.places);
}

// Falls back on the port's interface, because ibdev2netdev gives the state of a RoCE port only that way.
bool is_down(const FabricIndex& index, const Device& device, const Port& port) {
  if (port.state != PortState::kUnknown) return port.state == PortState::kDown;
  const Attachment* one = index.attachment(device, port);
  return one && one->is_down();
}

// The hosts and the cards that have at least one port up.
struct Working {
  std::set<std::string_view> hosts;
  std::set<Guid> cards;
};

Working find_working(const FabricIndex& index) {
  Working working;
  for (const Device& device : index.fabric.devices) {
    if (std::ranges::all_of(device.ports, [&](const Port& port) { return is_down(index, device, port); }))
      continue;
    working.hosts.insert(device.host);
    working.cards.insert(device.system_guid);
  }
  return working;
}

// A reason to think that a port which is down is meant to work.
struct Suspicion {
  Severity severity;
  std::string group;  // Ports of the same group share a finding.
  std::string reason;
};

// Looks for such a reason in an interface whose addresses are not known.
std::optional<Suspicion> suspect_interface(const FabricIndex& index, const Attachment& one) {
  const Connector& twins = index.layout.connectors[one.connector];
  const std::string group = to_text(twins.front().where);
  const Attachments in_netplan = index.layout.possible_identities(one);
  if (!in_netplan.empty() &&
      std::ranges::none_of(in_netplan, [](const Attachment* other) { return other->addresses.empty(); })) {
    return {{Severity::kError, group, "Each netplan file that names it gives it an address."}};
  }
  if (one.host && one.host->netplan) return {};
  if (std::ranges::all_of(twins, &Attachment::is_down)) return {};
  return {{Severity::kWarning, group, "Its twin on the same cable is up, so half of the port is idle."}};
}

// Looks for a reason why the port should be up, the strongest first. It returns nothing for a spare port.
std::optional<Suspicion> suspect(const Inspection& now, const Working& working, const Device& device,
                                 const Port& port) {
  const std::string name = now.place(device, port).name;
  const Port* old = now.saved_port(device, port);
  if (old && old->state > PortState::kDown)
    return {{Severity::kError, name, "It was up when the wiring was saved."}};
  if (now.link_at({device.guid, port.number}))
    return {{Severity::kError, name, "Another source shows a link there."}};
  if (old && old->state == PortState::kDown && !working.hosts.empty()) return {};
  const bool is_infiniband = now.is_infiniband(device, port);
  const auto losses = port.counters.find("link_downed");
  if (is_infiniband && losses != port.counters.end() && losses->second > 0 &&
      working.hosts.contains(device.host)) {
    return {{Severity::kWarning, name,
             fmt::format("It has been up: link_downed is {}. If it is spare now, `perfquery -R` clears that.",
                         losses->second)}};
  }
  const Suspicion disabled{Severity::kWarning, now.label(device),
                           "A disabled port stays down even with a cable."};
  if (device.kind != Device::Kind::kAdapter) return is_disabled(port) ? std::optional(disabled) : std::nullopt;

  const Attachment* one = now.attachment(device, port);
  const bool is_unconfigured = !is_infiniband && one && one->live && one->live->addresses;
  if (is_unconfigured && !working.hosts.empty()) return {};
  if (!working.hosts.contains(device.host))
    return {{Severity::kError, device.host, "No RDMA port of this host is up."}};
  if (auto suspicion = one ? suspect_interface(now, *one) : std::nullopt) return suspicion;
  constexpr unsigned kNoLid = 0xffff;
  if (is_infiniband && port.lid.value_or(0) != 0 && port.lid != kNoLid) {
    return {{Severity::kWarning, name, fmt::format("It still has LID {}, so it has been up.", *port.lid)}};
  }
  if (device.system_guid != Guid{} && !working.cards.contains(device.system_guid)) {
    return {{Severity::kWarning, fmt::format("card {}", static_cast<std::uint64_t>(device.system_guid)),
             "No port of this card is up, which is fine only if it is a spare."}};
  }
  return is_infiniband && is_disabled(port) ? std::optional(disabled) : std::nullopt;
}

// The ports that are down for one reason.
struct Outage {
  Suspicion suspicion;
  Evidence evidence;
  bool is_disabled = false;
};

void check_rdma_ports(Inspection& now) {
  const Working working = find_working(now);
  // Ports whose physical link is up need another fix, and so a finding of their own.
  std::map<std::pair<std::string, bool>, Outage> outages;
  Words spare;
  for (const auto& [device, port] : now.ports) {
    if (!is_down(now, device, port) || now.is_explained(now.place(device, port))) continue;
    const Places ends = now.both_ends(device, port);
    const auto suspicion = suspect(now, working, device, port);
    if (!suspicion) {
      if (device.kind == Device::Kind::kAdapter) spare.push_back(ends[0].name);
      continue;
    }
    Outage& outage =
        outages.try_emplace({suspicion->group, is_held_down(port)}, Outage{*suspicion}).first->second;
    outage.evidence.add(ends, fmt::format("{} is {}", with_peer(ends), state_of(port)));
    outage.is_disabled |= is_disabled(port) && now.is_infiniband(device, port);
    now.explain(ends);
  }
  for (const auto& [key, outage] : outages) {
    const bool has_link = key.second;
    const std::string enable =
        outage.is_disabled ? "Enable the port with `ibportstate LID PORT enable`, or its switch's console. "
                           : "";
    now.add(outage.suspicion.severity, "port_down", outage.evidence.places,
            fmt::format("{}. {}", listed(outage.evidence.facts), outage.suspicion.reason),
            enable + std::string(has_link ? kEnableFunction : kPlugIn));
  }
  if (spare.empty()) return;
  now.not_checked(fmt::format("Ports that are down and taken to be spare, as nothing shows a use for them: {}.",
                              listed(spare)));
}

}  // namespace

void check_ports(Inspection& now) {
  for (const Members& members : now.layout.addressed.segments) {
    if (members.size() <= 2) {
      check_interfaces(now, members);
      continue;
    }
    for (const auto member : members) check_interfaces(now, {member});
  }
  check_rdma_ports(now);
}

}  // namespace sc::topo
