// Says what this input could not show, so that "no finding" is never taken for more than it means.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"

namespace sc::topo {
namespace {

// Records which kinds of evidence the input has.
struct Coverage {
  bool infiniband = false;
  bool roce = false;
  bool states = false;
  bool manager = false;
  bool best_rates = false;
  bool rises = false;
  bool gids = false;
  bool slots = false;
  bool addresses = false;
  bool mtus = false;
  bool live_and_netplan = false;
  bool limits = false;
  bool survey = false;
  bool unplaced_host = false;

  void add(const FabricIndex& index, const Device& device, const Port& port) {
    const bool is_infiniband = index.is_infiniband(device, port);
    infiniband |= is_infiniband;
    roce |= !is_infiniband;
    states |= port.state != PortState::kUnknown;
    manager |= port.manager_answers.has_value();
    best_rates |= port.supported.is_known();
    rises |= !port.rises.empty();
    gids |= std::ranges::any_of(port.gids, [](const Gid& gid) { return !gid.type.empty(); });
    slots |= device.pcie.width != 0;
  }

  void add(const Attachment& one) {
    roce |= !one.is_infiniband();
    addresses |= !one.addresses.empty() || (one.live && one.live->addresses);
    mtus |= one.planned_mtu() != 0;
    if (!one.live) return;
    states |= one.live->carrier.has_value();
    rises |= !one.live->rises.empty();
    survey |= !one.live->counters.empty() && one.live->addresses;
    mtus |= one.live->mtu != 0;
    live_and_netplan |= one.live->addresses && one.host->netplan && !one.host->netplan->empty();
  }
};

Coverage gather(const FabricIndex& index) {
  const Fabric& fabric = index.fabric;
  Coverage has;
  for (const auto& [device, port] : index.ports) has.add(index, device, port);
  for (const Connector& connector : index.layout.connectors) {
    for (const Attachment& one : connector) has.add(one);
    has.unplaced_host |= !index.layout.possible_identities(connector.front()).empty();
  }
  has.infiniband |= !fabric.links.empty();
  has.manager |= fabric.manager_was_sought || !fabric.managers.empty();
  has.best_rates |=
      std::ranges::any_of(fabric.links, [](const Link& link) { return link.could_be != Signalling{}; });
  has.limits = std::ranges::any_of(fabric.hosts, [](const Host& host) { return host.memlock.has_value(); });
  has.survey |= has.limits;
  return has;
}

// Adds one sentence for all the topics that are missing for the same reason.
void note_missing(Inspection& now, std::string_view reason,
                  const std::vector<std::pair<bool, const char*>>& topics) {
  Words missing;
  for (const auto& [is_missing, topic] : topics) {
    if (is_missing) missing.emplace_back(topic);
  }
  if (!missing.empty()) now.not_checked(fmt::format("{}: {}.", reason, join(missing, "; ")));
}

}  // namespace

void list_unchecked(Inspection& now) {
  const Fabric& fabric = now.fabric;
  for (const auto& gap : fabric.gaps) now.not_checked(gap);
  if (fabric.devices.empty() && now.layout.connectors.empty()) {
    return now.not_checked("Ports and cables: this input shows no RDMA adapter and no interface of a fabric.");
  }
  const Coverage has = gather(now);
  const bool lacks_adapters = has.survey && fabric.devices.empty();
  if (lacks_adapters)
    now.not_checked("RDMA: no adapter was found, so only the interfaces in netplan were checked.");
  note_missing(now, has.survey ? "Not reported by these hosts" : "Needs a live check",
               {{!has.states, "whether ports are up"},
                {has.infiniband && !has.manager, "whether a subnet manager answers"},
                {!lacks_adapters && !has.best_rates, "the best rate of each link"},
                {!has.rises, "flaps and rising error counters"},
                {has.roce && !has.addresses, "fixed addresses"},
                {has.roce && !has.mtus, "MTUs"},
                {!lacks_adapters && has.roce && !has.gids, "RoCE v2 GIDs"},
                {has.roce && !has.live_and_netplan, "whether netplan keeps the settings at a reboot"},
                {!lacks_adapters && !has.slots, "PCIe slots"},
                {!lacks_adapters && !has.limits, "/dev/infiniband and the locked-memory limit"}});
  note_missing(now, "Needs probes between the nodes of a live cluster",
               {{has.roce && fabric.sightings.empty(), "which Ethernet port each cable is really in"},
                {has.roce && fabric.probes.empty(), "whether full-size packets pass"}});
  if (has.infiniband && !now.saved) {
    now.not_checked("Needs a saved wiring (--save, --against): missing and moved InfiniBand cables.");
  } else if (now.saved && (has.infiniband || !now.saved->fabric.links.empty()) &&
             (fabric.links.empty() || now.saved->fabric.links.empty())) {
    now.not_checked("Moved InfiniBand cables: this input or the saved wiring lists no links.");
  }
  if (has.unplaced_host) {
    now.not_checked(
        "Which host the output without a name is from: name its file after the host, as in n1-nmcli.txt.");
  }
}

}  // namespace sc::topo
