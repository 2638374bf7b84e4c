// Tests the samples that scored takes from sysfs, on made-up trees and on copies from real hosts.
#include "scored/links/sysfs_ports.hpp"

#include <gmock/gmock.h>

#include "libbase/os/process.hpp"
#include "tests/unit/scored/fake_sysfs.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

Words names_of(const std::vector<PortSample>& ports) {
  Words names;
  for (const auto& port : ports) names.push_back(port.name);
  return names;
}

// Finds the copy of a real host's sysfs, which is kept beside the checkout. It returns "" if that is missing.
Path real_tree(const Path& name) {
  for (Path folder = own_program(); folder.has_relative_path(); folder = folder.parent_path()) {
    const Path tree = folder.parent_path() / "shared/samples/public/sysfs" / name / "sys";
    if (std::error_code unreadable; exists(tree, unreadable)) return tree;
  }
  return {};
}

TEST(SysfsPorts, ListsPhysicalEthernetAndWhatIsNamed) {
  FakeSysfs sysfs;
  for (const char* name : {"eth0", "wlan0", "ib0"}) sysfs.add_netdev(name);
  for (const char* name : {"docker0", "veth1"}) sysfs.add_netdev(name, false);
  sysfs.write("net", {{"wlan0/phy80211/name", "phy0"}, {"ib0/type", "32"}, {"bonding_masters", ""}});
  sysfs.write("net/eth0/statistics", {{"rx_crc_errors", "3"}, {"rx_dropped", "9"}});
  sysfs.write("net/veth1", {{"speed", "-1"}});
  const auto ports = read_ports(sysfs.root(), {"veth1", "nothing"}, {{"eth0", {"192.0.2.1/24"}}});
  ASSERT_THAT(names_of(ports), ElementsAre("eth0", "veth1"));
  EXPECT_EQ(ports[0].state, PortState::kActive);
  EXPECT_EQ(ports[0].rate_mbps, 200'000U);
  EXPECT_EQ(ports[0].carrier_changes, 2U);
  EXPECT_THAT(ports[0].errors, ElementsAre(Pair("rx_crc_errors", 3)));
  EXPECT_THAT(ports[0].addresses, ElementsAre("192.0.2.1/24"));
  EXPECT_EQ(ports[1].rate_mbps, 0U);
}

TEST(SysfsPorts, ARocePortIsNamedByItsNetdevAndUpOnlyIfBothAre) {
  for (const auto& [file, text] : std::map<std::string, std::string>{
           {"parent", "eth1"}, {"ports/1/gid_attrs/ndevs/0", "eth1"}, {"device/net/eth1/dev_port", "0"}}) {
    FakeSysfs sysfs;
    sysfs.add_netdev("eth1");
    sysfs.write("infiniband/roce0", {{file, text},
                                     {"ports/1/link_layer", "Ethernet"},
                                     {"ports/1/state", "4: ACTIVE"},
                                     {"ports/1/hw_counters/link_downed", "4"}});
    const auto ports = read_ports(sysfs.root(), {}, {});
    ASSERT_THAT(names_of(ports), ElementsAre("eth1")) << file;
    EXPECT_EQ(ports[0].rdma_name, "roce0:1");
    EXPECT_EQ(ports[0].state, PortState::kActive);
    EXPECT_EQ(ports[0].link_downed, 4U);

    sysfs.write("", {{"net/eth1/carrier", "0"}});
    EXPECT_EQ(read_ports(sysfs.root(), {}, {}).at(0).state, PortState::kDown);
    sysfs.write("", {{"net/eth1/carrier", "1"}, {"infiniband/roce0/ports/1/state", "1: DOWN"}});
    EXPECT_EQ(read_ports(sysfs.root(), {}, {}).at(0).state, PortState::kDown);
  }
}

TEST(SysfsPorts, OnlyTheFirstRocePortOnANetdevIsNamedAfterIt) {
  FakeSysfs sysfs;
  sysfs.add_netdev("bond0", false);
  for (const char* device : {"infiniband/roce0", "infiniband/roce1"}) {
    sysfs.write(device, {{"parent", "bond0"},
                         {"ports/1/link_layer", "Ethernet"},
                         {"ports/1/state", "4: ACTIVE"},
                         {"ports/1/rate", "100 Gb/sec (4X EDR)"}});
  }
  const auto ports = read_ports(sysfs.root(), {}, {});
  ASSERT_THAT(names_of(ports), ElementsAre("bond0", "roce1:1"));
  EXPECT_EQ(ports[0].rate_mbps, 200'000U);
  EXPECT_EQ(ports[1].rate_mbps, 100'000U);
}

TEST(SysfsPorts, ReadsNoErrorCountersWhileALinkIsDown) {
  FakeSysfs sysfs;
  sysfs.add_netdev("eth1");
  sysfs.write("net/eth1", {{"carrier", "0"}, {"statistics/rx_crc_errors", "3"}});
  sysfs.write("infiniband/roce0", {{"parent", "eth1"},
                                   {"ports/1/link_layer", "Ethernet"},
                                   {"ports/1/state", "4: ACTIVE"},
                                   {"ports/1/counters/symbol_error", "5"}});
  EXPECT_THAT(read_ports(sysfs.root(), {}, {}).at(0).errors, IsEmpty());
}

TEST(SysfsPorts, AnInfiniBandPortHasTheAddressesOfItsOwnIpoibDevice) {
  const FakeSysfs sysfs;
  sysfs.write("infiniband/mlx4_0", {{"ports/1/state", "2: INIT"},
                                    {"ports/1/rate", "2.5 Gb/sec (1X SDR)"},
                                    {"ports/2/state", "3: ARMED"},
                                    {"device/net/ib0/dev_port", "0"},
                                    {"device/net/ib1/dev_port", "1"}});
  const auto ports = read_ports(sysfs.root(), {}, {{"ib1", {"192.0.2.1/24"}}});
  ASSERT_THAT(names_of(ports), ElementsAre("mlx4_0:1", "mlx4_0:2"));
  EXPECT_EQ(ports[0].state, PortState::kInit);
  EXPECT_EQ(ports[0].rate_mbps, 2500U);
  EXPECT_THAT(ports[0].addresses, IsEmpty());
  EXPECT_EQ(ports[1].state, PortState::kArmed);
  EXPECT_THAT(ports[1].addresses, SizeIs(1));
}

TEST(SysfsPorts, ReadsARealHostWithCountersThatAreMissingOrNotAvailable) {
  const Path tree = real_tree("node_exporter");
  if (tree.empty()) GTEST_SKIP() << "This test needs the sample trees.";
  const auto ports = read_ports(tree, {}, {});
  ASSERT_THAT(names_of(ports), ElementsAre("i40iw0:1", "mlx4_0:1", "mlx4_0:2"));
  EXPECT_THAT(ports[0].errors, IsEmpty());
  EXPECT_EQ(ports[0].link_downed, std::nullopt);
  EXPECT_EQ(ports[2].rate_mbps, 40'000U);
  EXPECT_THAT(ports[2].errors, ElementsAre(Pair("link_error_recovery", 0)));
}

TEST(SysfsPorts, ReadsOnlyTheTrueErrorCountersOfARealConnectX7) {
  const Path tree = real_tree("gpud_h100");
  if (tree.empty()) GTEST_SKIP() << "This test needs the sample trees.";
  const auto ports = read_ports(tree, {}, {});
  ASSERT_THAT(ports, SizeIs(9));
  EXPECT_EQ(ports[0].state, PortState::kActive);
  EXPECT_EQ(ports[0].rate_mbps, 400'000U);
  EXPECT_THAT(ports[0].errors, ElementsAre(Pair("link_error_recovery", 0),
                                           Pair("local_link_integrity_errors", 0), Pair("port_rcv_errors", 14),
                                           Pair("rx_icrc_encapsulated", 0), Pair("symbol_error", 0)));
}

}  // namespace
}  // namespace sc::test
