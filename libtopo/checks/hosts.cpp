// Checks what a host needs for RDMA besides a link: GIDs, a fast enough slot, device files and locked memory.
#include <algorithm>

#include <fmt/core.h>

#include "libbase/text/units.hpp"
#include "libtopo/checks/inspection.hpp"

namespace sc::topo {
namespace {

// Returns how the GID of an IPv4 address ends, such as "ffff:c0a8:6414" for "192.168.100.20/24".
std::string gid_ending(std::string_view address) {
  std::string ending = "ffff";
  bool starts_group = true;
  for (const auto octet : split(address.substr(0, address.find('/')), '.')) {
    ending += fmt::format("{}{:02x}", starts_group ? ":" : "", parse_number<unsigned>(octet).value_or(0));
    starts_group = !starts_group;
  }
  return ending;
}

// Tells a RoCE port from an iWARP one, which is on Ethernet too but has a MAC address for a GID.
bool lists_roce_gids(const Port& port) {
  return port.link_layer == LinkLayer::kEthernet && std::ranges::any_of(port.gids, [](const Gid& gid) {
           return !gid.type.empty() && (gid.value.starts_with("fe80") || gid.value.starts_with("0000:0000"));
         });
}

void check_gids(Inspection& now, const Device& device, const Port& port) {
  if (port.state != PortState::kActive || !lists_roce_gids(port)) return;
  const auto has_v2 = [&](std::string_view ending) {
    return std::ranges::any_of(
        port.gids, [&](const Gid& gid) { return gid.type == "RoCE v2" && gid.value.ends_with(ending); });
  };
  const Attachment* one = now.attachment(device, port);
  Words missing = one && one->live ? one->live->addresses.value_or(Words{}) : Words{};
  std::erase_if(missing,
                [&](const std::string& address) { return !is_ipv4(address) || has_v2(gid_ending(address)); });
  // A copy of sysfs has no addresses, but each one has left a RoCE v1 GID.
  for (const Gid& gid : port.gids) {
    const bool is_of_ipv4 = gid.value.starts_with("0000:0000:0000:0000:0000:ffff:");
    if (missing.empty() && is_of_ipv4 && !gid.type.empty() && !has_v2(gid.value)) missing.push_back(gid.value);
  }
  if (missing.empty() && has_v2("")) return;
  const Places ends = now.both_ends(device, port);
  now.error(
      "no_roce_v2_gid", ends,
      fmt::format("{} has no RoCE v2 GID{}, so RoCE v2 connections to it fail.", with_peer(ends),
                  missing.empty() ? "" : " for " + listed(missing)),
      fmt::format("Take the interface down and up to rebuild the GIDs of {}. If that does not help, see that "
                  "RoCE is enabled in its driver and firmware.",
                  now.label(device)));
}

// Each payload_gbps() returns the rate that is left after encoding, which takes a fifth up to PCIe 2 and QDR.
double payload_gbps(PcieLink link) {
  return link.gigatransfers * link.width * (link.gigatransfers <= 5 ? 0.8 : 128.0 / 130);
}

double payload_gbps(const Port& port) {
  const bool is_old =
      port.link_layer == LinkLayer::kInfiniBand && port.rate_gbps <= 40 && port.signalling.speed <= Speed::kQdr;
  return port.rate_gbps * (is_old ? 0.8 : 1);
}

// The PCIe links of each card, by its host and system GUID. A DGX Spark, or a card that sits in two slots,
// feeds one port over several.
using Paths = std::map<std::pair<std::string_view, Guid>, std::set<std::string_view>>;

Paths find_paths(const Fabric& fabric) {
  Paths paths;
  for (const Device& device : fabric.devices) {
    if (device.system_guid == Guid{} || payload_gbps(device.pcie) == 0) continue;
    const std::string_view address = device.pci_address;
    paths[{device.host, device.system_guid}].insert(address.substr(0, address.rfind(':')));
  }
  return paths;
}

bool is_spark_twin(const Inspection& now, const Device& device) {
  const Attachment* first = device.ports.empty() ? nullptr : now.attachment(device, device.ports.front());
  return is_in_spark_slot(device) && (!first || now.layout.connectors[first->connector].size() == 2);
}

std::string advice_on_slot(const Device& device, std::string_view otherwise) {
  const PcieLink best = device.best_pcie;
  if (payload_gbps(best) <= payload_gbps(device.pcie)) return std::string(otherwise);
  return fmt::format("The card can do {:g} GT/s x{}: reseat it, or move it to a slot that offers that.",
                     best.gigatransfers, best.width);
}

void check_slot(Inspection& now, const Device& device, Paths& paths) {
  const double slot = payload_gbps(device.pcie);
  if (slot == 0) return;
  const std::size_t links = std::max<std::size_t>(is_spark_twin(now, device) ? 2 : 1,
                                                  paths[{device.host, device.system_guid}].size());
  const auto port = std::ranges::find_if(device.ports, [&](const Port& one) {
    return one.state > PortState::kDown && slot * static_cast<double>(links) < payload_gbps(one) * 0.95;
  });
  if (port == device.ports.end()) return;
  now.warn(
      "pcie_too_slow", {now.place(device, *port)},
      fmt::format(
          "The PCIe link of {} ({:g} GT/s x{}) carries about {:.0f} Gb/s, too little for its {:g} Gb/s port.",
          now.label(device), device.pcie.gigatransfers, device.pcie.width, slot, port->rate_gbps),
      advice_on_slot(device, "Only a faster slot, with a card that can use it, will reach the port's rate."));
}

// Compares the ports of each card together with its PCIe link, which they share even if each has its own
// function.
void check_shared_slots(Inspection& now, Paths& paths) {
  struct Load {
    const Device* card = nullptr;
    Places ports;
    double gbps = 0;
  };
  std::map<std::pair<std::string_view, std::string_view>, Load> loads;
  for (const Device& device : now.fabric.devices) {
    // A virtual function reports no PCIe link. A DGX Spark is built this way, and its owner can change nothing.
    if (payload_gbps(device.pcie) == 0 || is_spark_twin(now, device)) continue;
    const std::string_view address = device.pci_address;
    Load& load = loads[{device.host, address.empty() ? device.name : address.substr(0, address.rfind('.'))}];
    load.card = &device;
    for (const Port& port : device.ports) {
      if (port.state <= PortState::kDown) continue;
      load.ports.push_back(now.place(device, port));
      load.gbps += payload_gbps(port);
    }
  }
  for (const auto& [slot, load] : loads) {
    const Device& card = *load.card;
    const std::size_t links = std::max<std::size_t>(1, paths[{card.host, card.system_guid}].size());
    const double carried = payload_gbps(card.pcie) * static_cast<double>(links);
    const auto is_reported = [&](const Place& port) { return now.has_reported("pcie_too_slow", port); };
    if (carried >= load.gbps * 0.95 || std::ranges::any_of(load.ports, is_reported)) continue;
    now.warn(
        "pcie_shared", load.ports,
        fmt::format("{} share one card, whose PCIe ({:g} GT/s x{}) carries about {:.0f} Gb/s, less than the "
                    "{:g} Gb/s of its ports together.",
                    listed(load.ports), card.pcie.gigatransfers, card.pcie.width, carried, load.gbps),
        advice_on_slot(card,
                       "That is fine for a standby port. To fill them at once, give each port a card "
                       "and a slot of its own."));
  }
}

void check_verbs(Inspection& now) {
  constexpr std::uint64_t kEnoughMemlock = 256 * kMiB;
  std::set<std::string_view> with_adapter;
  for (const Device& device : now.fabric.devices) {
    if (!device.name.empty()) with_adapter.insert(device.host);
  }
  Places without_files;
  Places waived;
  std::map<std::uint64_t, Places> by_low_limit;
  for (const Host& host : now.fabric.hosts) {
    if (!with_adapter.contains(host.name)) continue;
    if (host.has_verbs_devices == false) without_files.push_back(place_of_host(host.name));
    if (!host.memlock || *host.memlock >= kEnoughMemlock) continue;
    if (host.is_memlock_waived) {
      waived.push_back(place_of_host(host.name));
    } else {
      by_low_limit[*host.memlock].push_back(place_of_host(host.name));
    }
  }
  if (!waived.empty()) {
    now.not_checked(
        fmt::format("Whether users other than root can lock enough memory on {}: the limit there is low, but "
                    "does not bind root.",
                    listed(waived)));
  }
  if (!without_files.empty()) {
    now.error(
        "no_verbs_devices", without_files,
        fmt::format("/dev/infiniband is missing on {}, so programs cannot open the adapters, and NCCL silently "
                    "falls back to TCP.",
                    listed(without_files)),
        "Run `sudo modprobe ib_uverbs`. Start a container with `--device /dev/infiniband`.");
  }
  for (const auto& [limit, hosts] : by_low_limit) {
    now.warn(
        "low_memlock", hosts,
        fmt::format("The locked-memory limit on {} is {}, too little to register a job's RDMA buffers.",
                    listed(hosts), format_size(limit)),
        "Set `LimitMEMLOCK=infinity` for a service, `* - memlock unlimited` in /etc/security/limits.conf for "
        "logins, or `--ulimit memlock=-1` for a container.");
  }
}

}  // namespace

void check_hosts(Inspection& now) {
  Paths paths = find_paths(now.fabric);
  for (const Device& device : now.fabric.devices) {
    for (const Port& port : device.ports) check_gids(now, device, port);
    check_slot(now, device, paths);
  }
  check_shared_slots(now, paths);
  check_verbs(now);
}

}  // namespace sc::topo
