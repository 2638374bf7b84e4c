// Tests the checks on InfiniBand fabrics, by breaking a healthy star of adapters around one switch.
#include <gtest/gtest.h>

#include "tests/unit/libtopo/made_fabrics.hpp"

namespace sc::topo::made {
namespace {

class CheckStar : public testing::Test {
 protected:
  Port& adapter(unsigned number) { return fabric.devices[number].ports[0]; }
  Port& switch_port(unsigned number) { return fabric.devices[0].ports[number - 1]; }

  const Fabric saved = star(3);
  Fabric fabric = saved;
};

TEST_F(CheckStar, HealthyGivesNoFinding) {
  adapter(1).counters["port_xmit_data"] = 1000;
  adapter(2).counters["symbol_error"] = 0;  // A reboot clears the counters.
  fabric.devices[3].ports.push_back(
      {.number = 2, .state = PortState::kDown, .link_layer = LinkLayer::kInfiniBand});
  EXPECT_EQ(findings(fabric, &saved), Words{});
}

TEST_F(CheckStar, NoManager) {
  fabric.managers.clear();
  for (unsigned number = 1; number <= 3; ++number)
    adapter(number).state = switch_port(number).state = PortState::kInit;
  EXPECT_ONLY(findings(fabric, &saved), "error no_subnet_manager", "Initializing", "opensm");
}

TEST_F(CheckStar, DeadManager) {
  fabric.managers.clear();
  adapter(2).manager_answers = false;
  adapter(2).manager_lid = 1;
  EXPECT_ONLY(findings(fabric, &saved), "error no_subnet_manager", "at LID 1 has died", "n2 port 1");
}

TEST_F(CheckStar, AnUnansweredQueryIsEnough) {
  EXPECT_ONLY(findings({.manager_was_sought = true}), "error no_subnet_manager");
  const Device roce{.name = "roce0", .ports = {{.number = 1, .netdev = "eth0"}}};
  EXPECT_EQ(findings({.devices = {roce}, .manager_was_sought = true}), Words{});
  fabric.managers.clear();
  for (Device& device : fabric.devices) {
    for (Port& port : device.ports) port.state = PortState::kUnknown;
  }
  EXPECT_ONLY(findings(fabric), "error no_subnet_manager");
}

TEST_F(CheckStar, TheManagerThatPortsRelyOnMustBeTheMaster) {
  fabric.managers[0].state = "standby";
  adapter(2).manager_lid = 3;
  EXPECT_EQ(findings(fabric), Words{});
  adapter(2).manager_lid = 1;
  EXPECT_ONLY(findings(fabric), "error no_subnet_manager", "on n1, at LID 1, is standby");
}

TEST_F(CheckStar, MovedManager) {
  fabric.managers = {{Guid{2}, 2, "master", {}, "n2"}};
  EXPECT_ONLY(findings(fabric, &saved), "warning subnet_manager_moved at n2, n1:");
}

TEST_F(CheckStar, SlowLinkIsAFaultOnlyIfBothEndsCouldDoBetter) {
  fabric.links[1].signalling.speed = Speed::kFdr;
  EXPECT_ONLY(findings(fabric), "error link_degraded at leaf port 2, n2 port 1:", "could be 4xEDR");
  adapter(2).supported.speed = Speed::kFdr;
  adapter(2).rate_gbps = 56;
  EXPECT_EQ(findings(fabric), Words{});
  EXPECT_ONLY(findings(fabric, &saved), "error link_degraded", "the saved wiring has 4xEDR");
}

TEST_F(CheckStar, RisingErrors) {
  adapter(2).counters["symbol_error"] = 49;
  EXPECT_ONLY(findings(fabric, &saved), "warning errors_rising at n2 port 1, leaf port 2:", "by 42 since");
  switch_port(2).rises = {{"port_rcv_errors", 30}};
  switch_port(2).watched_seconds = 2;
  EXPECT_ONLY(findings(fabric), "error errors_rising", "by 30 during", "54000 an hour", "allows 360");
}

TEST_F(CheckStar, ErrorsWithinTheAllowedRateAreNoFault) {
  switch_port(2).rises = {{"symbol_error", 1}};
  switch_port(2).watched_seconds = 1;
  EXPECT_EQ(findings(fabric), Words{});
  EXPECT_NE(join(check(fabric).not_checked, "\n").find("symbol_error of leaf port 2 rose by 1"),
            std::string::npos);

  Fabric an_hour_ago = saved;
  an_hour_ago.surveyed_unix_ms = 1000;
  fabric.surveyed_unix_ms = 3'601'000;
  adapter(2).counters["symbol_error"] += 300;
  EXPECT_EQ(findings(fabric, &an_hour_ago), Words{});
  adapter(2).counters["symbol_error"] += 100;
  EXPECT_ONLY(findings(fabric, &an_hour_ago), "warning errors_rising", "400 an hour");

  switch_port(2).rises = {{"link_error_recovery", 1}};
  EXPECT_ONLY(findings(fabric), "error errors_rising", "link_error_recovery");
}

TEST_F(CheckStar, SaturatedCounter) {
  adapter(2).counters["symbol_error"] = 65534;
  EXPECT_EQ(findings(fabric), Words{});
  adapter(2).counters["symbol_error"] = 65535;
  EXPECT_ONLY(findings(fabric), "warning counter_saturated at n2 port 1, leaf port 2:", "perfquery -R");
}

TEST_F(CheckStar, AVirtualFunctionThatIsHeldDownNeedsNoCable) {
  fabric = {.devices = {fabric.devices[1]}};
  adapter(0).state = PortState::kDown;
  adapter(0).physical_state = "LinkUp";
  const auto expect_no_cable_advice = [this] {
    EXPECT_ONLY(findings(fabric), "error port_down", "virtual function");
    EXPECT_EQ(join(findings(fabric), "").find("cable"), std::string::npos);
  };
  expect_no_cable_advice();
  fabric.hosts = {{"", {{.name = "ib0", .addresses = Words{"10.0.0.3/24"}}}}};
  adapter(0).netdev = "ib0";
  expect_no_cable_advice();
}

TEST_F(CheckStar, TwoPortsThatShareASlot) {
  for (const unsigned number : {1U, 2U}) {
    fabric.devices[number].pci_address = fmt::format("0000:3b:00.{}", number - 1);
    fabric.devices[number].pcie = {16, 16};
  }
  EXPECT_EQ(findings(fabric), Words{});
  adapter(1).rate_gbps = adapter(2).rate_gbps = 200;
  EXPECT_ONLY(findings(fabric), "warning pcie_shared at n1 port 1, n2 port 1:", "252 Gb/s", "400 Gb/s");
  fabric.devices[2].pci_address = "0000:5e:00.0";
  EXPECT_EQ(findings(fabric), Words{});
}

TEST_F(CheckStar, CutLink) {
  switch_port(3).state = PortState::kDown;
  fabric.links.pop_back();
  fabric.devices.pop_back();
  EXPECT_ONLY(findings(fabric, &saved), "error port_down at leaf port 3, n3 port 1");
  switch_port(3).counters["link_downed"] = 1;
  EXPECT_ONLY(findings(fabric), "warning port_down at leaf port 3:", "It has been up");
}

TEST_F(CheckStar, BothEndsOfALinkWithAnAddressAreOneFinding) {
  fabric.hosts = {{"n3", {{.name = "ib0", .addresses = Words{"10.0.0.3/24"}}}}};
  fabric.devices[3].host = "n3";
  adapter(3).netdev = "ib0";
  adapter(3).state = switch_port(3).state = PortState::kDown;
  EXPECT_ONLY(findings(fabric), "error port_down at n3:ib0, leaf port 3:");
}

TEST_F(CheckStar, LostSwitchIsOneFinding) {
  fabric.devices = {fabric.devices[1]};
  fabric.devices[0].ports[0].state = PortState::kDown;
  fabric.links.clear();
  fabric.managers.clear();
  EXPECT_ONLY(findings(fabric, &saved), "error port_down at n1 port 1, leaf port 1");
  EXPECT_ONLY(findings(fabric), "error port_down", "No RDMA port of this host is up");
  fabric.devices.push_back(fabric.devices[0]);
  fabric.devices[1].guid = Guid{2};
  EXPECT_ONLY(findings(fabric, &saved), "error device_missing", "leaf");
}

TEST_F(CheckStar, DisabledSwitchPort) {
  switch_port(4).physical_state = "Disabled";
  EXPECT_ONLY(findings(fabric), "warning port_down at leaf port 4:", "ibportstate");
  EXPECT_EQ(findings(fabric, &fabric), Words{});
}

TEST_F(CheckStar, MovedCables) {
  std::swap(fabric.links[0].a, fabric.links[1].a);
  EXPECT_ONLY(findings(fabric, &saved), "error miswired", "Swap the plugs in leaf port 2 and leaf port 1");
  fabric = saved;
  fabric.links[2].a.port = 4;
  std::swap(switch_port(3).state, switch_port(4).state);
  EXPECT_ONLY(findings(fabric, &saved), "error miswired", "Move the plug in leaf port 4 to leaf port 3");
}

TEST_F(CheckStar, NewAndReplacedAdapters) {
  EXPECT_ONLY(findings(star(4), &saved), "warning link_added at leaf port 4, n4 port 1:");
  fabric.devices[3].guid = fabric.links[2].b.device = Guid{77};
  EXPECT_ONLY(findings(fabric, &saved), "warning link_added", "another device");
}

}  // namespace
}  // namespace sc::topo::made
