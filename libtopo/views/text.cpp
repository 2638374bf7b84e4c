#include "libtopo/views/text.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "libbase/text/table.hpp"
#include "libtopo/layout.hpp"
#include "libtopo/names.hpp"
#include "libtopo/views/labels.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kMaxCellBytes = 200;

// Returns a table under its title. A table with no rows is left out, and so is a column in which nothing is
// known.
std::string section(std::string_view title, const Rows& rows) {
  if (rows.size() == 1) return {};
  Rows shown(rows.size());
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    if (std::all_of(rows.begin() + 1, rows.end(), [&](const Words& row) { return row[column].empty(); }))
      continue;
    for (std::size_t i = 0; i < rows.size(); ++i)
      shown[i].push_back(rows[i][column].empty() ? "-" : printable(rows[i][column], kMaxCellBytes));
  }
  return fmt::format("\n{}\n{}", title, align(shown));
}

std::string cell(Guid guid) { return guid == Guid{} ? "" : to_text(guid); }
std::string cell(unsigned number) { return number == 0 ? "" : std::to_string(number); }
std::string cell(std::optional<unsigned> number) { return number ? std::to_string(*number) : ""; }

std::vector<const Device*> sorted_devices(const Fabric& fabric, Device::Kind kind) {
  std::vector<const Device*> devices;
  for (const auto& device : fabric.devices) {
    if (device.kind == kind) devices.push_back(&device);
  }
  // A host's own adapters stay in the order in which it listed them.
  std::ranges::stable_sort(devices, [](const Device* a, const Device* b) {
    return in_natural_order(a->name.empty() ? a->description : a->host,
                            b->name.empty() ? b->description : b->host);
  });
  return devices;
}

std::string state_of(const Port& port) {
  if (port.state != PortState::kDown || port.physical_state.empty()) return std::string(to_text(port.state));
  return fmt::format("down ({})", port.physical_state);
}

Rows adapter_rows(const std::vector<const Device*>& adapters) {
  Rows rows{{"HOST", "ADAPTER", "DESCRIPTION", "GUID", "PORT", "STATE", "RATE", "LAYER", "LID", "PORT GUID",
             "NETDEV"}};
  const std::vector<Port> no_port(1);
  for (const Device* adapter : adapters) {
    for (const auto& port : adapter->ports.empty() ? no_port : adapter->ports) {
      // A port that is down still reports a rate, and an Ethernet port a LID.
      const bool is_ethernet = port.link_layer == LinkLayer::kEthernet;
      rows.push_back({adapter->host, adapter->name, adapter->description, cell(adapter->guid),
                      cell(port.number), state_of(port),
                      port.state == PortState::kDown
                          ? ""
                          : rate_label(port.rate_gbps, is_ethernet ? Signalling{} : port.signalling),
                      std::string(to_text(port.link_layer)), is_ethernet ? "" : cell(port.lid),
                      port.guid == adapter->guid ? "" : cell(port.guid), port.netdev});
    }
  }
  return rows;
}

// Shortens a GID to a form such as "::ffff:192.168.100.20", which shows the address that it stands for.
std::string short_gid(const std::string& gid) {
  in6_addr bytes{};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_pton(AF_INET6, gid.c_str(), &bytes) != 1) return gid;
  return inet_ntop(AF_INET6, &bytes, text.data(), text.size());
}

Rows gid_rows(const std::vector<const Device*>& adapters) {
  Rows rows{{"ADAPTER", "PORT", "INDEX", "GID", "TYPE", "NETDEV"}};
  for (const Device* adapter : adapters) {
    for (const auto& port : adapter->ports) {
      for (const auto& gid : port.gids) {
        rows.push_back({label_of(*adapter), cell(port.number), std::to_string(gid.index), short_gid(gid.value),
                        gid.type, gid.netdev});
      }
    }
  }
  return rows;
}

std::string state_of(const Interface& interface) {
  if (!interface.enabled.value_or(true)) return "disabled";
  if (!interface.carrier) return {};
  return *interface.carrier ? "up" : "no carrier";
}

void add_interface_rows(const std::string& host, const std::vector<Interface>& interfaces, Rows& rows) {
  for (const auto& interface : interfaces) {
    if (interface.kind == "loopback") continue;
    Words addresses = interface.addresses.value_or(Words{});
    if (interface.dhcp) addresses.emplace_back("DHCP");
    if (interface.link_local) addresses.emplace_back("link-local");
    rows.push_back({host, interface.name, interface.kind, state_of(interface),
                    rate_label(interface.rate_gbps, {}), cell(interface.mtu), join(addresses, " "),
                    interface.connection});
  }
}

std::string interface_tables(const Fabric& fabric) {
  Rows now{{"HOST", "INTERFACE", "KIND", "STATE", "RATE", "MTU", "ADDRESSES", "CONNECTION"}};
  Rows planned = now;
  for (const auto& host : fabric.hosts) {
    add_interface_rows(host.name, host.interfaces, now);
    if (host.netplan) add_interface_rows(host.name, *host.netplan, planned);
  }
  return section("Interfaces", now) + section("Interfaces in netplan", planned);
}

Rows switch_rows(const Fabric& fabric, Device::Kind kind) {
  std::unordered_map<Guid, unsigned> linked;
  for (const auto& link : fabric.links) {
    ++linked[link.a.device];
    ++linked[link.b.device];
  }
  Rows rows{{"DESCRIPTION", "GUID", "LID", "PORTS", "LINKED"}};
  for (const Device* device : sorted_devices(fabric, kind)) {
    rows.push_back({device->description, cell(device->guid),
                    device->ports.empty() ? "" : cell(device->ports.front().lid), cell(device->port_count),
                    std::to_string(linked[device->guid])});
  }
  return rows;
}

Rows link_rows(const Fabric& fabric) {
  const DevicesByGuid devices = index_devices(fabric);
  std::unordered_map<std::string, unsigned> uses;
  for (const auto& device : fabric.devices) ++uses[label_of(device)];
  const auto name = [&](const LinkEnd& end) {
    const auto found = devices.find(end.device);
    if (found == devices.end()) return to_text(end.device);
    const std::string label = label_of(*found->second);
    return uses[label] == 1 ? label : fmt::format("{} ({})", label, to_text(end.device));
  };
  Rows rows{{"FROM", "PORT", "TO", "PORT", "RATE"}};
  for (const auto& link : fabric.links)
    rows.push_back(
        {name(link.a), cell(link.a.port), name(link.b), cell(link.b.port), rate_label(0, link.signalling)});
  return rows;
}

Rows cable_rows(const Fabric& fabric) {
  Rows rows{{"FROM", "INTERFACES", "TO", "INTERFACES", "SUBNETS"}};
  for (const auto& [sockets, subnets] : actual_wiring(fabric)) {
    if (sockets.size() == 2) {
      rows.push_back({sockets[0].host, join(sockets[0].interfaces, "+"), sockets[1].host,
                      join(sockets[1].interfaces, "+"), join(subnets, " ")});
      continue;
    }
    for (const auto& socket : sockets) {
      rows.push_back({socket.host, join(socket.interfaces, "+"),
                      sockets.size() == 1 ? "(not known)" : "(a switch)", "", join(subnets, " ")});
    }
  }
  return rows;
}

std::string manager_table(const Fabric& fabric) {
  Rows rows{{"STATE", "RUNS ON", "LID", "PORT GUID", "PRIORITY"}};
  for (const auto& manager : fabric.managers)
    rows.push_back(
        {manager.state, manager.host, cell(manager.lid), cell(manager.guid), cell(manager.priority)});
  std::stable_partition(rows.begin() + 1, rows.end(), [](const Words& row) { return row[0] == "master"; });
  if (rows.size() > 1) return section("Subnet managers", rows);
  if (fabric.manager_was_sought) return "\nNo subnet manager answered.\n";

  std::set<std::string> lids;
  for (const auto& device : fabric.devices) {
    for (const auto& port : device.ports) {
      if (port.state == PortState::kActive && port.manager_lid.value_or(0) != 0)
        lids.insert(cell(port.manager_lid));
    }
  }
  if (lids.empty()) return {};
  return fmt::format(
      "\nThe ports last heard from a subnet manager at LID {}; `sminfo` tells if it still runs.\n",
      join({lids.begin(), lids.end()}, ", "));
}

}  // namespace

std::string summary_of(const Fabric& fabric) {
  const auto devices = [&](Device::Kind kind) {
    return static_cast<std::size_t>(std::ranges::count(fabric.devices, kind, &Device::kind));
  };
  std::size_t cables = 0;
  for (const auto& segment : actual_wiring(fabric))
    cables += segment.sockets.size() > 2 ? segment.sockets.size() : segment.sockets.size() / 2;
  Words parts;
  const auto add = [&](std::size_t count, std::string_view one, std::string_view many) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, count == 1 ? one : many));
  };
  // Output that does not say whose it is may be that of a host already counted.
  const auto unnamed = static_cast<std::size_t>(std::ranges::count(fabric.hosts, "", &Host::name));
  add(unnamed == fabric.hosts.size() ? unnamed : fabric.hosts.size() - unnamed, "host", "hosts");
  add(devices(Device::Kind::kAdapter), "adapter", "adapters");
  add(devices(Device::Kind::kSwitch), "switch", "switches");
  add(devices(Device::Kind::kRouter), "router", "routers");
  add(fabric.links.size(), "InfiniBand link", "InfiniBand links");
  add(cables, "Ethernet cable", "Ethernet cables");
  add(fabric.managers.size(), "subnet manager", "subnet managers");
  return parts.empty() ? "0 adapters" : join(parts, ", ");
}

std::string fabric_tables(const Fabric& fabric) {
  const auto adapters = sorted_devices(fabric, Device::Kind::kAdapter);
  std::string text = summary_of(fabric) + "\n";
  text += section("Adapters", adapter_rows(adapters));
  text += section("GIDs", gid_rows(adapters));
  text += interface_tables(fabric);
  text += section("Switches", switch_rows(fabric, Device::Kind::kSwitch));
  text += section("Routers", switch_rows(fabric, Device::Kind::kRouter));
  text += section("InfiniBand links", link_rows(fabric));
  text += section("Ethernet cables", cable_rows(fabric));
  text += manager_table(fabric);
  if (!fabric.gaps.empty()) text += "\nNot known:\n";
  for (const auto& gap : fabric.gaps) text += fmt::format("  - {}\n", printable(gap));
  return text;
}

std::string report_text(const Fabric& fabric, const Report& report) {
  std::string text;
  for (const auto& finding : report.findings) {
    text += fmt::format("{} {}{}{}\n  {}\n  Fix: {}\n\n", to_text(finding.severity), finding.code,
                        finding.where.empty() ? "" : ": ", printable(join(finding.where, ", ")),
                        printable(finding.message), printable(finding.fix));
  }
  if (!report.not_checked.empty()) {
    text += "Not checked:\n";
    for (const auto& gap : report.not_checked) text += fmt::format("  - {}\n", printable(gap));
    text += "\n";
  }
  const auto errors =
      static_cast<std::size_t>(std::ranges::count(report.findings, Severity::kError, &Finding::severity));
  const std::string verdict = report.findings.empty()
                                  ? "no findings"
                                  : fmt::format("{}, {}", count_of(errors, "error"),
                                                count_of(report.findings.size() - errors, "warning"));
  return text + fmt::format("Checked {}: {}.\n", summary_of(fabric), verdict);
}

}  // namespace sc::topo
