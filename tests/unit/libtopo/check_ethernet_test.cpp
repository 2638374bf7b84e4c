// Tests the checks on Ethernet fabrics, by breaking a healthy ring or a healthy pair of switches.
#include <utility>

#include <gtest/gtest.h>

#include "libtopo/layout.hpp"
#include "tests/unit/libtopo/made_fabrics.hpp"

namespace sc::topo::made {
namespace {

class CheckRing : public Ring {
 protected:
  void swap_cables_of_s1() {
    fabric.sightings.clear();
    cable(0, 0, 1, 0);
    cable(1, 1, 2, 1);
    cable(2, 0, 0, 1);
  }
};

TEST_F(CheckRing, WiringGroupsTwinsAndFollowsSightings) {
  const Socket s0_port0{"s0", {kNames[0], kNames[1]}};
  const Segment intended{{s0_port0, {"s1", {kNames[2], kNames[3]}}}, {"10.0.0.0/24", "10.0.1.0/24"}};
  swap_cables_of_s1();
  const auto socket_count = [&] {
    std::size_t count = 0;
    for (const Segment& segment : actual_wiring(fabric)) count += segment.sockets.size();
    return count;
  };
  EXPECT_EQ(socket_count(), 6);
  EXPECT_EQ(actual_wiring(files())[0], intended);
  EXPECT_EQ(actual_wiring(fabric)[0].sockets, (std::vector<Socket>{s0_port0, {"s1", s0_port0.interfaces}}));
  for (Device& one : fabric.devices) one.pcie.width = 16;
  EXPECT_EQ(socket_count(), 12) << "whole adapters are not twins";
}

TEST_F(CheckRing, HealthyGivesNoFinding) {
  for (unsigned host = 0; host < 3; ++host) probe(host, true, true);
  live(0, 0).counters = {{"carrier_changes", 12}};
  live(0, 0).rises = {{"carrier_changes", 0}};
  EXPECT_EQ(findings(fabric, &fabric), Words{});
  EXPECT_EQ(findings(files(), &fabric), Words{});
}

TEST_F(CheckRing, PartOfARingIsNoError) {
  Fabric part = files();
  part.hosts.pop_back();
  for (const Finding& one : check(part).findings) EXPECT_EQ(one.severity, Severity::kWarning);
  part.hosts.pop_back();
  part.gaps = {"A gap."};
  EXPECT_EQ(findings(part), Words{});
  const std::string unchecked = join(check(part).not_checked, " ");
  EXPECT_NE(unchecked.find("The peers of s0:"), std::string::npos);
  EXPECT_NE(unchecked.find("A gap."), std::string::npos);
}

TEST_F(CheckRing, SwappedCables) {
  const Fabric saved = fabric;
  swap_cables_of_s1();
  for (unsigned host = 0; host < 3; ++host) probe(host, host == 2, host == 2);
  EXPECT_ONLY(findings(fabric, &saved), "error miswired",
              "Swap the plugs in s1:enp1s0f0np0 and s1:enp1s0f1np1");
  fabric.sightings.clear();
  EXPECT_ONLY(findings(fabric), "error miswired", "Swap the plugs in s1:enp1s0f0np0 and s1:enp1s0f1np1");
}

TEST_F(CheckRing, AnotherPatternIsFineUnlessTheSavedWiringDiffers) {
  const Fabric saved = fabric;
  swap_cables_of_s1();
  for (const unsigned twin : {0U, 1U}) {
    std::swap(live(1, twin).addresses, live(1, twin + 2).addresses);
    std::swap(planned(1, twin).addresses, planned(1, twin + 2).addresses);
  }
  EXPECT_EQ(findings(fabric), Words{});
  EXPECT_ONLY(findings(fabric, &saved), "miswired", "in the saved wiring", "Swap the plugs in s1:");
}

TEST_F(CheckRing, PulledCable) {
  const Fabric saved = fabric;
  unplug(0, 0);
  unplug(1, 1);
  live(0, 0).addresses = Words{};  // NetworkManager drops the address along with the carrier.
  live(0, 0).rises = {{"carrier_changes", 1}};
  probe(0, false, false);
  EXPECT_ONLY(findings(fabric, &saved), "error port_down", "s0:enp1s0f0np0", "s1:enp1s0f1np1");
}

TEST_F(CheckRing, SparePortsMayBeDown) {
  unplug(0, 0);
  unplug(1, 1);
  for (const unsigned twin : {0U, 1U}) {
    for (Interface* one : {&live(0, twin), &planned(0, twin), &live(1, twin + 2), &planned(1, twin + 2)}) {
      one->addresses = Words{};
    }
  }
  EXPECT_EQ(findings(fabric), Words{});
}

TEST_F(CheckRing, SwitchedOffInterface) {
  live(0, 1).enabled = false;
  EXPECT_ONLY(findings(fabric), "port_down", "s1:enP2p1s0f1np1", "sudo ip link set enP2p1s0f0np0 up` on s0");
}

TEST_F(CheckRing, ThreeFaultsGiveThreeFindings) {
  swap_cables_of_s1();
  unplug(2, 0);
  unplug(0, 1);
  live(1, 0).mtu = 1500;
  Words codes;
  for (const Finding& one : check(fabric).findings) codes.push_back(one.code);
  EXPECT_EQ(codes, (Words{"miswired", "port_down", "mtu_mismatch"}));
}

TEST_F(CheckRing, Mtu) {
  probe(0, true, false);
  EXPECT_ONLY(findings(fabric), "error mtu_mismatch", "9000 bytes are lost");
  live(0, 0).mtu = 1500;
  EXPECT_ONLY(findings(fabric), "error mtu_mismatch at s0:enp1s0f0np0, s1:enp1s0f1np1:", "Netplan already has");
  planned(0, 0).mtu = 0;
  EXPECT_ONLY(findings(files()), "mtu_mismatch", "1500 (the default)", "Set `mtu: 9000` for s0:enp1s0f0np0");
}

TEST_F(CheckRing, DuplicateAddress) {
  readdress(1, 2, "10.0.0.1/24");
  probe(0, false, false);
  EXPECT_ONLY(findings(fabric), "error duplicate_address at s0:enp1s0f0np0, s1:enp1s0f1np1:");
}

TEST_F(CheckRing, MistypedSubnet) {
  readdress(1, 2, "10.0.9.2/24");
  EXPECT_ONLY(findings(fabric), "error no_peer at s0:enp1s0f0np0, s1:enp1s0f1np1:", "10.0.9.2/24");
  EXPECT_ONLY(findings(files()), "error no_peer");
}

TEST_F(CheckRing, TwinsOnOneSubnet) {
  readdress(0, 1, "10.0.0.11/24");
  readdress(1, 3, "10.0.0.12/24");
  EXPECT_ONLY(findings(fabric), "warning twins_share_subnet", "10.0.0.0/24");
}

TEST_F(CheckRing, TwinsThatLeadToTwoHosts) {
  std::swap(planned(1, 1).addresses, planned(1, 3).addresses);
  EXPECT_ONLY(findings(files()), "error twins_split", "s1:enP2p1s0f0np0");
}

TEST_F(CheckRing, LinkLocal) {
  live(0, 0).addresses->emplace_back("169.254.3.4/16");
  EXPECT_ONLY(findings(fabric), "warning stray_link_local", "169.254.3.4");
  for (unsigned i = 0; i < 12; ++i) {
    live(i / 4, i % 4).addresses = Words{fmt::format("169.254.1.{}/16", i)};
    planned(i / 4, i % 4).addresses.reset();
    planned(i / 4, i % 4).link_local = true;
  }
  EXPECT_EQ(findings(fabric), Words{});
}

TEST_F(CheckRing, LinkLocalInNetplan) {
  planned(0, 0).link_local = true;
  EXPECT_ONLY(findings(files()), "warning stray_link_local", "from netplan");
  make_healthy();
  planned(0, 0).addresses->emplace_back("169.254.3.4/16");
  EXPECT_ONLY(findings(files()), "warning stray_link_local", "169.254.3.4");
  planned(0, 0).addresses = Words{"169.254.3.4/16"};
  EXPECT_ONLY(findings(files()), "error stray_link_local at s0:enp1s0f0np0, s1:enp1s0f1np1:");
}

TEST_F(CheckRing, UnequalPrefixes) {
  readdress(1, 2, "10.0.0.2/16");
  EXPECT_ONLY(findings(files()), "error no_peer", "prefixes differ");
}

TEST_F(CheckRing, ACopyOfSysfsShowsFaultsWithoutAddresses) {
  fabric = {.hosts = {{"s0", fabric.hosts[0].interfaces}}, .devices = {device(0, 0), device(0, 1)}};
  for (Interface& one : fabric.hosts[0].interfaces) one.addresses.reset();
  EXPECT_EQ(findings(fabric), Words{});
  live(0, 1).mtu = 1500;
  EXPECT_ONLY(findings(fabric), "error mtu_mismatch at s0:enP2p1s0f0np0, s0:enp1s0f0np0:");
  live(0, 1).mtu = 9000;
  port(0, 0).gids = {{0, "fe80:0000:0000:0000:0000:0000:0000:0001", "RoCE v2"},
                     {1, "0000:0000:0000:0000:0000:ffff:0a00:0001", "IB/RoCE v1"}};
  EXPECT_ONLY(findings(fabric), "error no_roce_v2_gid", "ffff:0a00:0001");
}

TEST_F(CheckRing, InterfacesThatAreDownInOutputThatNamesNoHost) {
  const auto with_output = [&](Fabric known, unsigned down) {
    known.hosts.emplace_back();
    for (unsigned name = 0; name < 4; ++name) {
      known.hosts.back().interfaces.push_back({.name = kNames.at(name), .carrier = name >= down});
      known.devices.push_back(
          {.name = fmt::format("roce{}", name), .ports = {{.number = 1, .netdev = kNames.at(name)}}});
    }
    return findings(known);
  };
  EXPECT_ONLY(with_output({}, 1), "warning port_down at enp1s0f0np0:", "Its twin");
  EXPECT_EQ(with_output({}, 2), Words{});
  EXPECT_ONLY(with_output({}, 4), "error port_down", "No RDMA port");
  EXPECT_EQ(with_output(files(), 0), Words{});
  EXPECT_ONLY(with_output(files(), 2), "error port_down at enp1s0f0np0, enP2p1s0f0np0:", "netplan");
}

TEST_F(CheckRing, NotCheckedIsGroupedAndFitsTheInput) {
  EXPECT_EQ(check(files()).not_checked.size(), 2);
  fabric.devices.clear();
  for (Host& host : fabric.hosts) host.memlock.reset();
  live(0, 0).counters = {{"carrier_changes", 1}};
  const std::string unchecked = join(check(fabric).not_checked, " ");
  EXPECT_NE(unchecked.find("no adapter was found"), std::string::npos);
  EXPECT_EQ(unchecked.find("/dev/infiniband"), std::string::npos);
}

TEST_F(CheckRing, Firewall) {
  probe(0, false, false);
  EXPECT_ONLY(findings(fabric), "error peer_unreachable", "The cable is right");
}

TEST_F(CheckRing, NetplanDiffers) {
  planned(0, 0).addresses.reset();
  planned(0, 1).mtu = 0;
  EXPECT_ONLY(findings(fabric), "warning not_persistent", "10.0.0.1/24", "MTU 9000 (netplan gives 1500)");
  make_healthy();
  live(0, 0).addresses = Words{};
  EXPECT_ONLY(findings(fabric), "error netplan_not_applied", "10.0.0.1/24");
}

TEST_F(CheckRing, FlapsAtBothEndsAreOneFinding) {
  live(0, 0).rises = live(0, 1).rises = live(1, 2).rises = {{"carrier_changes", 2}};
  EXPECT_ONLY(findings(fabric), "error link_flapping", "s0:enp1s0f0np0", "s1:enp1s0f1np1");
}

TEST_F(CheckRing, SlowCable) {
  for (Port* one : {&port(0, 0), &port(0, 1), &port(1, 2), &port(1, 3)}) one->rate_gbps = 100;
  EXPECT_ONLY(findings(fabric), "warning link_degraded", "100 Gb/s");
}

TEST_F(CheckRing, RoceV2Gid) {
  const std::string gid = "0000:0000:0000:0000:0000:ffff:0a00:0001";
  port(0, 0).gids = {{0, "fe80:0000:0000:0000:0000:0000:0000:0001", "RoCE v2"}, {1, gid, "IB/RoCE v1"}};
  EXPECT_ONLY(findings(fabric), "error no_roce_v2_gid", "10.0.0.1/24");
  port(0, 0).gids.push_back({2, gid, "RoCE v2"});
  EXPECT_EQ(findings(fabric), Words{});
}

TEST_F(CheckRing, SlowSlot) {
  device(0, 0).best_pcie = std::exchange(device(0, 0).pcie, {8, 4});
  EXPECT_ONLY(findings(fabric), "warning pcie_too_slow", "32 GT/s x4");
}

TEST_F(CheckRing, HostLimits) {
  fabric.hosts[0].memlock = fabric.hosts[1].memlock = 65536;
  EXPECT_ONLY(findings(fabric), "warning low_memlock at s0, s1:");
  fabric.hosts[0].is_memlock_waived = true;
  EXPECT_ONLY(findings(fabric), "warning low_memlock at s1:");
  EXPECT_NE(join(check(fabric).not_checked, " ").find("lock enough memory on s0:"), std::string::npos);
  make_healthy();
  fabric.hosts[2].has_verbs_devices = false;
  EXPECT_ONLY(findings(fabric), "error no_verbs_devices at s2:");
}

// Each host has two ports, on the switches and subnets 0 and 1.
Fabric two_switches(unsigned hosts) {
  Fabric fabric{.is_whole_cluster = true};
  for (unsigned number = 0; number < hosts; ++number) {
    Host& host = fabric.hosts.emplace_back(Host{fmt::format("n{}", number), {}, std::vector<Interface>{}});
    for (const unsigned rail : {0U, 1U}) {
      const std::string name = fmt::format("eth{}", rail);
      const Words addresses{fmt::format("10.{}.{}.{}/16", rail, number / 200, number % 200 + 1)};
      host.netplan->push_back({.name = name, .mtu = 9000, .addresses = addresses});
      fabric.sightings.push_back({{host.name, name}, {"n0", name}});
    }
  }
  return fabric;
}

TEST(CheckSwitches, BlamesTheOneHostAmongHundreds) {
  Fabric fabric = two_switches(500);
  EXPECT_EQ(findings(fabric), Words{});
  fabric.hosts[7].netplan->front().mtu = 1500;
  EXPECT_ONLY(findings(fabric), "mtu_mismatch at n7:eth0, n0:eth0:", "494 more");
  fabric = two_switches(500);
  std::swap(fabric.sightings[14].heard_on, fabric.sightings[15].heard_on);
  EXPECT_ONLY(findings(fabric), "miswired", "n7:eth0 to the switch or VLAN of");
  fabric.sightings.push_back({{"n0", "eth0"}, {"n0", "eth1"}});
  EXPECT_EQ(findings(fabric), Words{}) << "one switch may carry both subnets";
}

}  // namespace
}  // namespace sc::topo::made
