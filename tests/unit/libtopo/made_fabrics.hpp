// Healthy fabrics for the tests of the checks to break.
#pragma once

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "libtopo/checks/check.hpp"

namespace sc::topo::made {

// These are port 0 and its twin, and then port 1 and its twin.
inline constexpr std::array kNames{"enp1s0f0np0", "enP2p1s0f0np0", "enp1s0f1np1", "enP2p1s0f1np1"};

// A surveyed ring of DGX Sparks, s0 to s2, in which each host's port 0 goes to the next one's port 1.
struct Ring : testing::Test {
  Ring() { make_healthy(); }

  void make_healthy() {
    fabric = {};
    fabric.is_whole_cluster = true;
    for (unsigned host = 0; host < 3; ++host) add_host(host);
    for (unsigned host = 0; host < 3; ++host) cable(host, 0, (host + 1) % 3, 1);
  }

  static HostInterface at(unsigned host, unsigned name) { return {fmt::format("s{}", host), kNames.at(name)}; }
  Interface& live(unsigned host, unsigned name) { return fabric.hosts[host].interfaces[name]; }
  Interface& planned(unsigned host, unsigned name) { return (*fabric.hosts[host].netplan)[name]; }
  Device& device(unsigned host, unsigned name) { return fabric.devices[host * 4 + name]; }
  Port& port(unsigned host, unsigned name) { return device(host, name).ports[0]; }

  void add_host(unsigned number) {
    Host host{at(number, 0).host, {}, {}, true, UINT64_MAX};
    for (unsigned name = 0; name < 4; ++name) {
      const unsigned subnet = 2 * (name < 2 ? number : (number + 2) % 3) + name % 2;
      host.interfaces.push_back({.name = kNames.at(name),
                                 .kind = "ethernet",
                                 .enabled = true,
                                 .carrier = true,
                                 .mtu = 9000,
                                 .addresses = Words{fmt::format("10.0.{}.{}/24", subnet, number + 1)}});
      const Port port{.number = 1,
                      .state = PortState::kActive,
                      .link_layer = LinkLayer::kEthernet,
                      .rate_gbps = 200,
                      .netdev = kNames.at(name)};
      fabric.devices.push_back({.guid = Guid{number * 4 + name + 1},
                                .name = fmt::format("roce{}", name),
                                .host = host.name,
                                .pci_address = fmt::format("000{}:01:00.{}", name % 2 * 2, name / 2),
                                .pcie = {32, 4},
                                .ports = {port}});
    }
    host.netplan = host.interfaces;
    host.interfaces.push_back(
        {.name = "docker0", .carrier = false, .mtu = 1500, .addresses = Words{"172.17.0.1/16"}});
    fabric.hosts.push_back(host);
  }

  void cable(unsigned host, unsigned port, unsigned other, unsigned other_port) {
    for (unsigned twin = 0; twin < 2; ++twin) {
      fabric.sightings.push_back({at(host, port * 2 + twin), at(other, other_port * 2 + twin)});
    }
  }

  void unplug(unsigned host, unsigned number) {
    for (const unsigned name : {number * 2, number * 2 + 1}) {
      live(host, name).carrier = false;
      port(host, name).state = PortState::kDown;
      port(host, name).rate_gbps = 40;
      std::erase_if(fabric.sightings,
                    [&](auto& one) { return one.from == at(host, name) || one.heard_on == at(host, name); });
    }
  }

  // Probes the cable that should leave the host's port 0.
  void probe(unsigned host, bool small_arrives, bool full_arrives) {
    const unsigned next = (host + 1) % 3;
    fabric.probes.push_back({at(host, 0), at(next, 2), "far", 9000, small_arrives, full_arrives});
    fabric.probes.push_back({at(next, 2), at(host, 0), "near", 9000, small_arrives, full_arrives});
  }

  void readdress(unsigned host, unsigned name, const std::string& address) {
    live(host, name).addresses = planned(host, name).addresses = Words{address};
  }

  // Returns the fabric as its netplan files alone would show it.
  Fabric files() const {
    Fabric files;
    for (const Host& host : fabric.hosts) files.hosts.push_back({host.name, {}, host.netplan});
    return files;
  }

  Fabric fabric;
};

// Makes InfiniBand adapters n1, n2 and so on, each on that port of one switch. The switch has one spare port.
inline Fabric star(unsigned adapters) {
  constexpr Signalling kEdr{4, Speed::kEdr};
  const auto active = [&](unsigned number) {
    return Port{.number = number,
                .state = PortState::kActive,
                .link_layer = LinkLayer::kInfiniBand,
                .rate_gbps = 100,
                .signalling = kEdr,
                .supported = kEdr,
                .counters = {{"symbol_error", 7}, {"port_xmit_data", 1}}};
  };
  Fabric fabric{.devices = {{.kind = Device::Kind::kSwitch, .guid = Guid{1000}, .description = "leaf"}}};
  for (unsigned number = 1; number <= adapters; ++number) {
    fabric.devices[0].ports.push_back(active(number));
    fabric.devices.push_back(
        {.guid = Guid{number}, .description = fmt::format("n{}", number), .ports = {active(1)}});
    fabric.links.push_back({{Guid{1000}, number}, {Guid{number}, 1}, kEdr});
  }
  fabric.devices[0].ports.push_back(
      {.number = adapters + 1, .state = PortState::kDown, .physical_state = "Polling"});
  fabric.managers = {{Guid{1}, 1, "master", {}, "n1"}};
  fabric.manager_was_sought = true;
  return fabric;
}

// Returns a line such as "error port_down at a, b: message Fix: fix" for each finding.
inline Words findings(const Fabric& fabric, const Fabric* saved = nullptr) {
  Words lines;
  for (const Finding& one : check(fabric, saved).findings) {
    lines.push_back(fmt::format("{} {} at {}: {} Fix: {}",
                                one.severity == Severity::kError ? "error" : "warning", one.code,
                                join(one.where, ", "), one.message, one.fix));
  }
  return lines;
}

// Returns "" if there is exactly one finding and it has all the pieces. Otherwise it returns the findings, so
// that the failed test shows them.
inline std::string unless_only(const Words& lines, const Words& pieces) {
  const auto is_there = [&](const std::string& piece) { return lines[0].find(piece) != std::string::npos; };
  return lines.size() == 1 && std::ranges::all_of(pieces, is_there) ? "" : "found: " + join(lines, "\n");
}

}  // namespace sc::topo::made

#define EXPECT_ONLY(lines, ...) EXPECT_EQ(sc::topo::made::unless_only(lines, {__VA_ARGS__}), "")
