// Tests the readers of `ibv_devinfo` and `rdma link`, and IPoIB interfaces in any output.
#include <gmock/gmock.h>

#include "libtopo/layout.hpp"
#include "libtopo/names.hpp"
#include "libtopo/readers/read.hpp"
#include "libtopo/views/diagram.hpp"

namespace sc::topo {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const std::string kDevinfo =
    "hca_id:\tmlx4_0\n"
    "\ttransport:\t\t\tInfiniBand (0)\n"
    "\tfw_ver:\t\t\t\t2.42.5000\n"
    "\tnode_guid:\t\t\t0200:0000:0000:00a0\n"
    "\tsys_image_guid:\t\t\t0200:0000:0000:00a3\n"
    "\tphys_port_cnt:\t\t\t2\n"
    "\tdevice_cap_flags:\t\t0x057e9c66\n"
    "\t\t\t\t\tBAD_PKEY_CNTR\n"
    "\t\t\t\t\tUnknown flags: 0x6488000\n"
    "\trc_odp_caps:\n"
    "\t\t\t\t\tNO SUPPORT\n"
    "\ttag matching not supported\n"
    "\t\tport:\t1\n"
    "\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n"
    "\t\t\tsm_lid:\t\t\t3\n"
    "\t\t\tport_lid:\t\t7\n"
    "\t\t\tlink_layer:\t\tInfiniBand\n"
    "\t\t\tactive_width:\t\t4X (2)\n"
    "\t\t\tactive_speed:\t\t10.0 Gbps (8)\n"
    "\t\t\tphys_state:\t\tLINK_UP (5)\n"
    "\t\t\tGID[  0]:\t\tfe80:0000:0000:0000:0200:0000:0000:00a1\n\n"
    "\t\tport:\t2\n"
    "\t\t\tstate:\t\t\tPORT_DOWN (1)\n"
    "\t\t\tlink_layer:\t\tEthernet\n";

const std::string kLinks =
    "link mlx4_0/1 subnet_prefix fe80:0000:0000:0000 lid 7 sm_lid 3 lmc 0 state ACTIVE physical_state LINK_UP\n"
    "    caps: <TRAP, CM>\n"
    "link mlx4_0/2 state DOWN physical_state DISABLED netdev ens1d1 netdev_index 5\n";

Result<Fabric> read(const std::string& text) { return read_saved({{"saved.txt", text}}); }

std::string error_of(const std::string& text) {
  const auto fabric = read(text);
  return fabric ? "no error" : fabric.error().message;
}

TEST(ReadVerbs, BothToolsDescribeTheSamePorts) {
  const std::string transcript = "$ ibv_devinfo -v\n" + kDevinfo + "# rdma link\n" + kLinks;
  for (const std::string& text : {kDevinfo, kLinks, transcript}) {
    SCOPED_TRACE(text);
    const Fabric fabric = read(text).value();
    EXPECT_THAT(fabric.gaps, IsEmpty());
    ASSERT_EQ(fabric.devices.size(), 1);
    EXPECT_EQ(fabric.devices[0].name, "mlx4_0");
    const Port& first = fabric.devices[0].ports.at(0);
    EXPECT_EQ(first.state, PortState::kActive);
    EXPECT_EQ(first.physical_state, "LinkUp");
    EXPECT_EQ(first.link_layer, LinkLayer::kInfiniBand);
    EXPECT_EQ(first.lid, 7U);
    EXPECT_EQ(first.manager_lid, 3U);
    EXPECT_EQ(fabric.devices[0].ports.at(1).state, PortState::kDown);
    EXPECT_EQ(fabric.devices[0].ports.at(1).link_layer, LinkLayer::kEthernet);
  }
}

TEST(ReadVerbs, EachToolAddsItsOwnFacts) {
  const Device device = read(kDevinfo + kLinks).value().devices.at(0);
  EXPECT_EQ(device.guid, Guid{0x02000000000000a0});
  EXPECT_EQ(device.firmware, "2.42.5000");
  EXPECT_EQ(to_text(device.ports.at(0).signalling), "4xFDR10");
  EXPECT_EQ(device.ports.at(1).netdev, "ens1d1");
  const Fabric old = read("0/1: rxe0/1: state INIT physical_state LINK_UP\n").value();
  EXPECT_EQ(old.devices.at(0).name, "rxe0");
  EXPECT_EQ(old.devices.at(0).ports.at(0).state, PortState::kInit);
}

TEST(ReadVerbs, ARepeatedDeviceIsAnotherHosts) {
  EXPECT_EQ(read(kDevinfo + replace_all(kDevinfo, "00a", "00b")).value().hosts.size(), 2);
  EXPECT_EQ(read(kLinks + replace_all(kLinks, "lid 7", "lid 8")).value().hosts.size(), 2);
  const Fabric labelled = read(
                              "n1: link rxe0/1 state ACTIVE physical_state LINK_UP netdev eth0\n"
                              "n2: link rxe0/1 state DOWN physical_state DISABLED netdev eth0\n")
                              .value();
  EXPECT_EQ(labelled.devices.at(1).host, "n2");
}

TEST(ReadVerbs, CutsAndDamageAreNamed) {
  EXPECT_THAT(error_of(kDevinfo.substr(0, kDevinfo.find("\t\tport:"))),
              HasSubstr("before the ports of mlx4_0"));
  EXPECT_THAT(error_of(kDevinfo.substr(0, kDevinfo.find("\t\t\tsm_lid"))), HasSubstr("no \"link_layer\""));
  EXPECT_THAT(error_of(kDevinfo.substr(kDevinfo.find('\n'))), HasSubstr("in the middle of an adapter"));
  EXPECT_THAT(error_of(replace_all(kDevinfo, "\t\tport:\t2\n", "")), HasSubstr("a heading is missing"));
  EXPECT_THAT(error_of(replace_all(kDevinfo, ":00a0", "")), HasSubstr("saved.txt:4: this line"));
  EXPECT_THAT(read(kDevinfo.substr(0, kDevinfo.find("\t\tport:\t2"))).value().gaps,
              testing::ElementsAre(HasSubstr("1 of the 2 ports")));
  EXPECT_THAT(error_of("link rxe0/1 state ACTIVE\n"), HasSubstr("saved.txt:1: this line of rdma link"));
  EXPECT_THAT(error_of("link rxe0/1 state ACTIVE physical_state LINK_UP netdev\n"), HasSubstr("cut short"));
}

TEST(ReadIpoib, ItIsNoEthernetCable) {
  const auto host = [](const char* name, const char* address) {
    return fmt::format(
        "me@{}:~$ ibdev2netdev\nmlx5_0 port 1 ==> ibs3 (Up)\n"
        "network:\n  ethernets:\n    ibs3:\n      addresses: [{}]\n",
        name, address);
  };
  const Fabric fabric = read(host("n1", "10.0.0.1/24") + host("n2", "10.0.0.2/24")).value();
  EXPECT_EQ(fabric.devices.at(0).ports.at(0).link_layer, LinkLayer::kInfiniBand);
  EXPECT_THAT(actual_wiring(fabric), IsEmpty());
  EXPECT_THAT(make_diagram(fabric, {}).boxes.at(0).notes, testing::ElementsAre("mlx5_0:1"));
}

}  // namespace
}  // namespace sc::topo
