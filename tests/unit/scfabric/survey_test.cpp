// Tests the parts of a survey that need no RDMA hardware: sysfs, netplan's folders and the child process.
#include <gmock/gmock.h>

#include "libtopo/names.hpp"
#include "scfabric/survey/child_survey.hpp"
#include "scfabric/survey/host_settings.hpp"
#include "scfabric/survey/sysfs_fabric.hpp"
#include "tests/unit/scored/fake_sysfs.hpp"

namespace sc::test {
namespace {

using namespace topo;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(SysfsFabric, AnInfiniBandPortHasItsAddressesAndRate) {
  const FakeSysfs sysfs;
  sysfs.write("infiniband/mlx4_0", {{"node_guid", "0002:c903:000e:793c"}, {"device/net/ib0/dev_port", "0"}});
  sysfs.write("infiniband/mlx4_0/ports/1", {{"state", "4: ACTIVE"},
                                            {"phys_state", "5: LinkUp"},
                                            {"link_layer", "InfiniBand"},
                                            {"rate", "40 Gb/sec (4X FDR10)"},
                                            {"lid", "0x1a"},
                                            {"sm_lid", "0x1"},
                                            {"gids/0", "fe80:0000:0000:0000:0002:c903:000e:793d"},
                                            {"gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000"}});
  const Fabric fabric = read_sysfs(sysfs.root(), "n1");
  EXPECT_THAT(fabric.gaps, IsEmpty());
  EXPECT_EQ(fabric.devices.at(0).guid, Guid{0x0002c903000e793c});
  const Port& port = fabric.devices.at(0).ports.at(0);
  EXPECT_EQ(port.guid, Guid{0x0002c903000e793d});
  EXPECT_EQ(port.physical_state, "LinkUp");
  EXPECT_EQ(to_text(port.signalling), "4xFDR10");
  EXPECT_EQ(port.lid, 26U);
  EXPECT_EQ(port.netdev, "ib0");
  EXPECT_EQ(port.gids.size(), 1);
}

TEST(SysfsFabric, ARocePortHasItsNetdevsRateAndItsSlot) {
  FakeSysfs sysfs;
  sysfs.add_netdev("eth1");
  sysfs.write("net", {{"bonding_masters", ""}});
  sysfs.write("infiniband/roce0/device", {{"uevent", "DRIVER=mlx5_core\nPCI_SLOT_NAME=0002:01:00.1"},
                                          {"current_link_speed", "32.0 GT/s PCIe"},
                                          {"current_link_width", "4"}});
  sysfs.write("infiniband/roce0/ports/1", {{"state", "4: ACTIVE"},
                                           {"link_layer", "Ethernet"},
                                           {"rate", "2.5 Gb/sec (1X SDR)"},
                                           {"gid_attrs/ndevs/0", "eth1"}});
  const Fabric fabric = read_sysfs(sysfs.root(), "n1");
  EXPECT_EQ(fabric.devices.at(0).pci_address, "0002:01:00.1");
  EXPECT_EQ(fabric.devices.at(0).pcie, (PcieLink{32, 4}));
  EXPECT_EQ(fabric.devices.at(0).ports.at(0).rate_gbps, 200);
  ASSERT_EQ(fabric.hosts.at(0).interfaces.size(), 1);
  EXPECT_EQ(fabric.hosts.at(0).interfaces.at(0).addresses, std::nullopt);
}

TEST(SysfsFabric, ACounterThatIsClearedOrUnreadableDoesNotRise) {
  const FakeSysfs sysfs;
  const Path counters = "infiniband/mlx5_0/ports/1/counters";
  sysfs.write(counters, {{"symbol_error", "5"}, {"link_downed", "9"}, {"port_rcv_errors", "N/A (no PMA)"}});
  const Fabric earlier = read_sysfs(sysfs.root(), "n1");
  sysfs.write(counters, {{"symbol_error", "8"}, {"link_downed", "0"}, {"port_rcv_errors", "4"}});
  Fabric later = read_sysfs(sysfs.root(), "n1");
  add_rises(later, earlier, 1500ms);
  EXPECT_EQ(later.devices.at(0).ports.at(0).watched_seconds, 1.5);
  EXPECT_THAT(later.devices.at(0).ports.at(0).rises,
              ElementsAre(Pair("link_downed", 0), Pair("symbol_error", 3)));
  EXPECT_THAT(later.gaps, ElementsAre(HasSubstr("state of n1:mlx5_0 port 1")));
}

TEST(NetplanFolders, AFileHidesOneOfTheSameNameAndLaterNamesWin) {
  const FakeSysfs root;
  const auto netplan = [&] { return checks::must(read_netplan_under(root.root() / "class")); };
  const auto file = [](const char* name, int mtu) {
    return fmt::format("network:\n  version: 2\n  ethernets:\n    {}:\n      mtu: {}", name, mtu);
  };
  EXPECT_EQ(netplan(), std::nullopt);
  root.write("lib/netplan", {{"10.yaml", file("hidden", 1500)}, {"20.yaml", file("eth1", 9000)}});
  root.write("etc/netplan", {{"10.yaml", file("eth1", 1500)}, {"30.yaml.bak", file("eth1", 1280)}});
  const auto interfaces = netplan().value_or(std::vector<Interface>());
  ASSERT_EQ(interfaces.size(), 1);
  EXPECT_EQ(interfaces[0].mtu, 9000);
}

TEST(ChildSurvey, AHangOrAnExitIsAnErrorThatSaysSo) {
  const auto failure = [](const std::string& script, Duration limit) {
    const auto fabric = survey_in_child({"sh", "-c", script}, limit);
    return fabric ? "" : fabric.error().message;
  };
  EXPECT_THAT(failure("exec sleep 60", 50ms), HasSubstr("did not end within"));
  EXPECT_EQ(failure("echo one >&2; echo ibpanic >&2; exit 3", 30s), "it exited with status 3, saying: ibpanic");
}

}  // namespace
}  // namespace sc::test
