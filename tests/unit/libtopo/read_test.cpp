// Tests the readers on each tool's output: whole, cut short, and in the forms in which people save it.
#include "libtopo/readers/read.hpp"

#include <gmock/gmock.h>

#include "libtopo/json.hpp"
#include "libtopo/merge.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kIbstatText = R"(CA 'mlx4_0'
	CA type: MT4099
	Number of ports: 2
	Firmware version: 2.42.5000
	Node GUID: 0x00112203000000a0
	System image GUID: 0x00112203000000a3
	Port 1:
		State: Active
		Physical state: LinkUp
		Rate: 56
		Base lid: 4
		SM lid: 1
		Port GUID: 0x00112203000000a1
		Link layer: InfiniBand
	Port 2:
		State: Down
		Physical state: Polling
		Rate: 10
		Base lid: 0
		SM lid: 0
		Port GUID: 0x00112203000000a2
		Link layer: InfiniBand
)";

constexpr const char* kIbstatusText = R"(Infiniband device 'mlx4_0' port 1 status:
	default gid:	 fe80:0000:0000:0000:0011:2203:0000:00a1
	base lid:	 0x4
	sm lid:		 0x1
	state:		 4: ACTIVE
	phys state:	 5: LinkUp
	rate:		 56 Gb/sec (4X FDR)
	link_layer:	 InfiniBand
)";

constexpr const char* kTopologyText = R"(#
# Topology file: generated on Thu Jan  1 00:00:00 2026
#
# Initiated from node 00112203000000a0 port 00112203000000a1

Chassis 1 (guid 0x11220300000050)

# Spine Nodes
vendid=0x2c9
sysimgguid=0x11220300000050		# Chassis 1
switchguid=0x11220300000050(11220300000050)	# ISR9288 Spine 1 Chip 1
Switch	8 "S-0011220300000050"		# "top "A" #1" enhanced port 0 lid 1 lmc 0
[7][ext 3]	"H-00112203000000a0"[1](112203000000a1) 		# "left mlx4_0" lid 4 4xFDR s=4 w=2 v=4

Non-Chassis Nodes

caguid=0x112203000000a0
Ca	2 "H-00112203000000a0"		# "left mlx4_0"
[1](112203000000a1) 	"S-0011220300000050"[7][ext 3]		# lid 4 lmc 0 "top "A" #1" lid 1 4xFDR
)";

constexpr const char* kLinkInfoText = R"(CA: left mlx4_0:
      0x00112203000000a1      4    1[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>       1    7[  ] "top" ( Could be 4X Could be 14.0625 Gbps)
Switch: 0x0011220300000050 top:
           1    6[  ] ==(                Down/Disabled)==>             [  ] "" ( )
           1    7[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp) (HOQ:16 VL_Stall:7)==>       4    1[  ] "left mlx4_0" ( )
)";

constexpr const char* kLineModeText =
    R"(0x00112203000000a1 "     left mlx4_0"      4    1[  ] ==( 4X 14.0625 Gbps Active/  LinkUp)==>  0x0011220300000050      1    2[  ] "top" ( )
0x0011220300000050 "             top"      1    1[  ] ==(                Down/ Polling)==>             [  ] "" ( )
0x0011220300000050 "             top"      1    2[  ] ==( 4X 14.0625 Gbps Active/  LinkUp)==>  0x00112203000000a1      4    1[  ] "left mlx4_0" ( )
)";

constexpr const char* kPortsText =
    R"(SW     1  7 0x0011220300000050 4x FDR - CA     4  1 0x00112203000000a1 ( 'top' - 'left mlx4_0' )
CA     4  1 0x00112203000000a1 4x FDR - SW     1  7 0x0011220300000050 ( 'left mlx4_0' - 'top' )
)";

constexpr const char* kSminfoText =
    "sminfo: sm lid 4 sm guid 0x112203000000a1, activity count 9 priority 14 state 2 SMINFO_STANDBY\n";
constexpr const char* kNetdevText = "mlx4_0 port 1 ==> ib0 (Up)\nmlx4_0 port 2 ==> ib1 (Down)\n";
constexpr const char* kNmcliText = R"(DEVICE  TYPE      STATE                   CONNECTION
eth0    ethernet  connected               Wired connection 1
eth1    ethernet  unavailable             --
lo      loopback  connected (externally)  lo
)";
constexpr const char* kNetplanText = R"(network:
  ethernets:
    # ssh comes in on another port
    eth0:
      addresses: [10.0.0.1/24]
      mtu: 9000
)";

Fabric read_all(const std::vector<SavedFile>& files) {
  auto fabric = read_saved(files);
  if (!fabric) throw std::runtime_error(fabric.error().message);
  return *fabric;
}

Fabric read_text(const std::string& text) { return read_all({{"saved.txt", text}}); }

std::string complaint(const std::string& text) {
  const auto fabric = read_saved({{"saved.txt", text}});
  return fabric ? join(fabric->gaps, "\n") : fabric.error().message;
}

Words host_names(const Fabric& fabric) {
  Words names;
  for (const Host& host : fabric.hosts) names.push_back(host.name);
  return names;
}

std::string with_prefix(const std::string& text, const std::string& prefix) {
  return prefix + replace_all(text.substr(0, text.size() - 1), "\n", "\n" + prefix) + "\n";
}

TEST(Read, JoinsEveryToolsViewOfOneAdapter) {
  const Fabric fabric = read_text(std::string(kPortsText) + kIbstatusText + kNetdevText + kIbstatText +
                                  kTopologyText + kSminfoText);
  EXPECT_THAT(fabric.gaps, IsEmpty());
  ASSERT_EQ(fabric.devices.size(), 2);
  EXPECT_EQ(fabric.devices[0].description, "top \"A\" #1");
  EXPECT_EQ(fabric.devices[0].ports.at(0).lid, 1);
  const Device& adapter = fabric.devices[1];
  EXPECT_EQ(to_text(adapter.guid), "0x00112203000000a0");
  EXPECT_EQ(adapter.name, "mlx4_0");
  ASSERT_EQ(adapter.ports.size(), 2);
  EXPECT_EQ(adapter.ports[0].state, PortState::kActive);
  EXPECT_EQ(adapter.ports[0].rate_gbps, 56);
  EXPECT_EQ(adapter.ports[0].manager_lid, 1);
  EXPECT_EQ(adapter.ports[1].netdev, "ib1");
  EXPECT_EQ(adapter.ports[1].physical_state, "Polling");
  ASSERT_EQ(fabric.links.size(), 1);
  EXPECT_EQ(fabric.links[0].b, (LinkEnd{adapter.guid, 1}));
  EXPECT_THAT(fabric.managers,
              ElementsAre(SubnetManager{adapter.ports[0].guid, 4, "standby", 14, "left mlx4_0"}));
  EXPECT_EQ(read_text(to_json(fabric)), fabric);
  EXPECT_EQ(read_text("```json\n" + to_json(fabric) + "\n```\n"), fabric);
}

TEST(Read, TakesWhatALinkCouldBe) {
  const Fabric fabric = read_text(kLinkInfoText);
  ASSERT_EQ(fabric.links.size(), 1);
  EXPECT_EQ(to_text(fabric.links[0].signalling), "1xFDR10");
  EXPECT_EQ(to_text(fabric.links[0].could_be), "4xFDR");
  EXPECT_EQ(fabric.devices.at(1).ports.at(1).physical_state, "Disabled");
}

TEST(Read, TellsSwitchesFromAdaptersInLineMode) {
  const Fabric fabric = read_text(kLineModeText);
  ASSERT_EQ(fabric.devices.size(), 2);
  EXPECT_EQ(fabric.links.size(), 1);
  for (const Device& device : fabric.devices)
    EXPECT_EQ(device.kind == Device::Kind::kSwitch, device.description == "top");
}

TEST(Read, PairsNodesOfOneNameThatHaveNoLids) {
  const Fabric fabric = read_text(R"(CA: same:
 0x00000000000000a1 0 1[  ] ==( 4X 10.0 Gbps Initialize/ LinkUp)==> 0 1[  ] "same" ( )
CA: same:
 0x00000000000000b1 0 1[  ] ==( 4X 10.0 Gbps Initialize/ LinkUp)==> 0 1[  ] "same" ( )
)");
  ASSERT_EQ(fabric.links.size(), 1);
  EXPECT_EQ(fabric.links[0].b.device, Guid{0xb1});
  EXPECT_THAT(fabric.gaps, IsEmpty());
}

TEST(Read, KeepsFarEndsThatAreNotListed) {
  const std::string switches_only =
      std::string(kLinkInfoText).substr(std::string(kLinkInfoText).find("Switch:"));
  const Fabric alone = read_text(switches_only);
  EXPECT_TRUE(is_placeholder(alone.devices.at(1).guid));
  EXPECT_THAT(alone.gaps,
              Contains(HasSubstr("saved.txt:3: the iblinkinfo output is cut short or covers a part")));
  const Fabric joined = read_text(switches_only + kTopologyText);
  ASSERT_EQ(joined.devices.size(), 2);
  EXPECT_EQ(joined.links.size(), 1);
  EXPECT_FALSE(is_placeholder(joined.devices[1].guid));
}

TEST(Read, TakesOnlyAnUnansweredQueryForAMissingManager) {
  EXPECT_TRUE(
      read_text("ibwarn: [7] mad_rpc: _do_madrpc failed\nsminfo: iberror: failed: query\n").manager_was_sought);
  EXPECT_THAT(complaint("sminfo: iberror: failed: Failed to open '(null)' port '0'\n"),
              HasSubstr("command failed"));
}

TEST(Read, TakesTheDetailsOfVerboseNetdevs) {
  const Device device = read_text(
                            "0000:4b:00.1 mlx5_1 (MT4123 - X) Dual port card (200Gb/s) fw 20.1.2 port 1 (DOWN  "
                            ") ==> ib1 (Down)\n")
                            .devices.at(0);
  EXPECT_THAT(
      (Words{device.pci_address, device.name, device.model, device.firmware, device.ports.at(0).netdev}),
      ElementsAre("0000:4b:00.1", "mlx5_1", "MT4123", "20.1.2", "ib1"));
  EXPECT_EQ(device.ports[0].state, PortState::kDown);
}

TEST(Read, TakesEachFormOfNmcli) {
  const Fabric table = read_text(kNmcliText);
  EXPECT_EQ(table.hosts.at(0).interfaces.at(0).connection, "Wired connection 1");
  EXPECT_EQ(table.hosts[0].interfaces.at(1).carrier, false);
  EXPECT_EQ(read_text("eth0:ethernet:connected:Wired connection 1\neth1:ethernet:unavailable:\n"
                      "lo:loopback:connected (externally):lo\n"),
            table);
  const Fabric shown = read_text("GENERAL.DEVICE:  eth0\nGENERAL.MTU:  9000\nIP4.ADDRESS[1]:  10.0.0.1/24\n");
  EXPECT_EQ(shown.hosts.at(0).interfaces.at(0).mtu, 9000);
  EXPECT_EQ(shown.hosts[0].interfaces[0].addresses, Words{"10.0.0.1/24"});
}

TEST(Read, IsTheSameHoweverItWasSaved) {
  for (const std::string text : {kIbstatText, kIbstatusText, kTopologyText, kLinkInfoText, kLineModeText,
                                 kPortsText, kSminfoText, kNetdevText, kNmcliText, kNetplanText}) {
    std::string utf16 = "\xff\xfe";
    for (const char letter : text) utf16 += {letter, '\0'};
    for (const std::string& saved :
         {utf16, "\xef\xbb\xbf" + replace_all(text, "\n", "\r\n"), replace_all(text, "\t", " "),
          replace_all(text, " - ", " \u2013 "), replace_all(text, " ", "\u00a0"),
          replace_all(text, "\n", " \n\n"), with_prefix(text, "    "), replace_all(text, "'", "\u2019"),
          "\u200b" + text + "\x1a", with_prefix(text, "\x1b[0;32m"),
          "```console\n$ sudo tool\n" + text + "```\n",
          "PS C:\\Users\\me> tool.exe\n" + text + "PS C:\\Users\\me>", text.substr(0, text.size() - 1)}) {
      EXPECT_EQ(to_json(read_text(saved)), to_json(read_text(text))) << saved;
    }
  }
}

TEST(Read, SaysHowToMendAChangedLine) {
  for (const char* text : {kIbstatText, kTopologyText, kNetdevText, kNmcliText, kNetplanText}) {
    EXPECT_THAT(complaint(with_prefix(text, "> ")), HasSubstr(R"(saved.txt:1: this line begins with ">")"));
  }
  EXPECT_THAT(complaint(replace_all(kTopologyText, "\"", "\u201d")),
              HasSubstr("saved.txt:12: this line has curly quotes"));
  EXPECT_THAT(complaint(std::string(trim(kIbstatText)) + kIbstatText),
              HasSubstr("saved.txt:22: this line joins two outputs"));
  EXPECT_THAT(complaint(kNetdevText + std::string("# \u201cspare\u201d\n")), IsEmpty());
}

TEST(Read, LimitsTheNestingOfJson) {
  const auto nested = [](std::size_t lists) {
    return R"({"format":1,"adapters":[],"x":)" + std::string(lists, '[') + std::string(lists, ']') + "}";
  };
  EXPECT_THAT(complaint(nested(31)), IsEmpty());
  EXPECT_THAT(complaint(nested(32)), HasSubstr("expected less nesting"));
}

TEST(Read, TakesTheHostFromAPromptOrALabel) {
  for (const char* before : {"me@n1:~$ tool", "[root@n1 tmp]# tool", "(base) me@n1:/x$ tool", "n1:~ # tool",
                             "me@n1 ~ % tool", "[n1]: PS C:\\> tool", "me@head:~$ ssh -p 22 root@n1 tool",
                             "\x1b]0;title\a\x1b[32mme@n1\x1b[0m:~$ tool", "-------\nn1\n-------"}) {
    EXPECT_EQ(read_text(before + std::string("\n") + kIbstatText).devices.at(0).host, "n1") << before;
  }
  const Fabric labelled = read_text(
      "n1: mlx5_0 port 1 ==> ib0 (Up)\nn2: mlx5_0 port 1 ==> ib0 (Up)\n"
      "n1: mlx5_1 port 1 ==> ib1 (Up)\n" +
      with_prefix(kNetplanText, "n2: "));
  EXPECT_THAT(host_names(labelled), ElementsAre("n2", "n1"));
  EXPECT_EQ(labelled.devices.size(), 3);
  EXPECT_TRUE(labelled.hosts[0].netplan);
}

TEST(Read, KeepsUnnamedHostsApart) {
  EXPECT_THAT(host_names(read_all({{"a-ibdev2netdev.txt", kNetdevText}, {"b/ibdev2netdev.txt", kNetdevText}})),
              ElementsAre("a", "b"));
  EXPECT_THAT(host_names(read_text(std::string(kNetdevText) + kNetdevText)), ElementsAre("saved", "saved#2"));
  EXPECT_THAT(host_names(read_all({{"one.txt", kNetdevText}, {"two.txt", kNmcliText}})), ElementsAre(""));
}

TEST(Read, PutsOutputOnTheHostOfItsNetplanFile) {
  const SavedFile n1{"n1.yaml", kNetplanText};
  const SavedFile n2{"n2.yaml", kNetplanText};
  const std::string output = "mlx5_0 port 1 ==> eth0 (Up)\n";
  EXPECT_EQ(read_all({n1, n2, {"n2-ibdev2netdev.txt", output}}).devices.at(0).host, "n2");
  EXPECT_EQ(read_all({n1, {"out.txt", output}}).devices.at(0).host, "n1");
  EXPECT_EQ(read_all({n1, n2, {"out.txt", output}}).devices.at(0).host, "");
  EXPECT_EQ(read_all({n1, {"out.txt", "mlx5_0 port 1 ==> ib7 (Up)\n"}}).devices.at(0).host, "");
}

TEST(Read, RejectsAnUnknownPortState) {
  const std::string json = to_json(read_text(kIbstatText));
  EXPECT_THAT(complaint(replace_all(json, "active", "inactive")), HasSubstr("state: expected active, armed"));
  EXPECT_THAT(complaint(replace_all(json, "infiniband", "radio")), HasSubstr("link_layer: expected"));
  EXPECT_THAT(complaint(replace_all(kIbstatText, "Active", "Actve")), HasSubstr("saved.txt:8: "));
}

TEST(Read, RejectsACounterThatIsNoCount) {
  for (const std::string count : {"1e300", "-1", "1.5"}) {
    EXPECT_THAT(complaint(R"({"format":1,"adapters":[{"ports":[{"counters":{"x":)" + count + "}}]}]}"),
                HasSubstr("counters: expected a whole number"));
  }
}

TEST(Read, NamesAFarDeviceByItsDescriptionInJsonAlone) {
  const Fabric fabric = read_text(kTopologyText);
  EXPECT_THAT(to_json(fabric), HasSubstr(R"("name":"left mlx4_0")"));
  EXPECT_EQ(from_json(to_json(fabric)).value(), fabric);
}

TEST(Read, SaysWhereverAFabricIsCut) {
  for (const std::string text : {kIbstatText, kTopologyText, kLinkInfoText, kLineModeText, kPortsText}) {
    for (std::size_t length = 0; length + 1 < text.size(); ++length) {
      EXPECT_THAT(complaint(text.substr(0, length)), testing::ContainsRegex("saved.txt:[0-9]+: "))
          << text.substr(0, length);
    }
  }
}

TEST(Read, SaysWhatItDidNotUnderstand) {
  EXPECT_THAT(complaint("\nDear all,\n"), HasSubstr("saved.txt:2: \"Dear all,\" is of no known kind"));
  EXPECT_THAT(complaint(kNetdevText + std::string("Thanks\n")), HasSubstr("saved.txt:3: skipped 1 line"));
  EXPECT_THAT(complaint(kNetdevText + std::string("mlx4_1 po")),
              HasSubstr("saved.txt:3: this line of ibdev2netdev"));
  EXPECT_THAT(complaint(kIbstatText + std::string("ibpanic: [1] main: stat failed\n")),
              HasSubstr("may be incomplete"));
}

TEST(ReadNetplan, NamesEachNodeAfterItsFileOrFolder) {
  const auto names = [](const std::string& one, const std::string& other) {
    return join(host_names(read_all({{one, kNetplanText}, {other, kNetplanText}})), " ");
  };
  EXPECT_EQ(names("x/n1.yaml", "x/n2.yaml"), "n1 n2");
  EXPECT_EQ(names("x/n1/40-cx7.yaml", "x/n2/etc/netplan/40-cx7.yaml"), "n1 n2");
  EXPECT_EQ(names("x/1-left.yaml", "x/2-right.yaml"), "1-left 2-right");
  EXPECT_EQ(names("n1/etc/netplan/40-a.yaml", "n1/etc/netplan/50-b.yaml"), "n1");
}

TEST(ReadNetplan, LayersFilesAndFollowsAliases) {
  const auto interfaces = read_netplan({{"a", kNetplanText}, {"empty", "# nothing\n"}, {"b", R"(network:
  ethernets:
    eth0: &jumbo {mtu: 4200, addresses: [{10.0.1.1/24: {label: x}}]}
    fast: {<<: *jumbo, set-name: cx0, match: {name: "en*"}, link-local: [ipv4], dhcp4: Yes}
)"}});
  ASSERT_TRUE(interfaces) << interfaces.error().message;
  EXPECT_EQ(interfaces->at(0).addresses, (Words{"10.0.0.1/24", "10.0.1.1/24"}));
  const Interface& fast = interfaces->at(1);
  EXPECT_EQ(fast.name, "cx0");
  EXPECT_EQ(fast.mtu, 4200);
  EXPECT_TRUE(fast.dhcp && fast.link_local);
}

TEST(ReadNetplan, RejectsWithTheLine) {
  const std::string start = "$ cat x\nnetwork:\n  ethernets:\n    eth0:\n";
  EXPECT_THAT(complaint(start), HasSubstr("saved.txt:4: bad netplan: eth0 has no settings"));
  EXPECT_THAT(complaint(start + "      addresses:\n      - 10.0.0"), HasSubstr("saved.txt:6: bad netplan"));
  EXPECT_THAT(complaint(start + "      mtu: big\n"), HasSubstr("saved.txt:5: bad netplan: mtu"));
  EXPECT_THAT(complaint(start + "      x: " + std::string(100'000, '[')), HasSubstr("bad netplan"));
  EXPECT_THAT(complaint(start + "      <<: &loop {<<: *loop}\n"), HasSubstr("nested more than 16"));
}

TEST(ReadNetplan, BoundsAliases) {
  std::string text = "network:\n  ethernets:\n    e0: &e0 {mtu: 1500}\n";
  for (int level = 1; level < 7; ++level) {
    text += fmt::format("    e{0}: &e{0} {{<<: [{1}]}}\n", level,
                        join(Words(20, fmt::format("*e{}", level - 1)), ","));
  }
  EXPECT_THAT(complaint(text), HasSubstr("more than 200000 values"));
}

}  // namespace
}  // namespace sc::topo
