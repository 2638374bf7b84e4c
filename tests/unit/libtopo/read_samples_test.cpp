// Captures of real fabrics give the answers that are known for them.
#include <set>

#include <gmock/gmock.h>

#include "libtopo/checks/check.hpp"
#include "libtopo/names.hpp"
#include "tests/unit/libtopo/samples.hpp"

namespace sc::topo {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ReadSamples : public Samples {
 protected:
  // Returns the codes of the findings, each of them once.
  Words codes(const std::string& name) const {
    std::set<std::string> found;
    for (const Finding& finding : check(read(name)).findings) found.insert(finding.code);
    return {found.begin(), found.end()};
  }
};

std::string count(const Fabric& fabric, Device::Kind kind) {
  return std::to_string(std::ranges::count(fabric.devices, kind, &Device::kind));
}

TEST_F(ReadSamples, GiveTheExpectedCounts) {
  const std::string table = text_of("EXPECTED.tsv");
  const auto rows = split(trim(table), '\n');
  ASSERT_GT(rows.size(), 1);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    SCOPED_TRACE(rows[row]);
    const auto cells = split(rows[row], '\t');
    const Fabric fabric = read(std::string(cells.at(0)));
    EXPECT_EQ(count(fabric, Device::Kind::kAdapter), cells.at(1));
    EXPECT_EQ(count(fabric, Device::Kind::kSwitch), cells.at(2));
    EXPECT_EQ(std::to_string(fabric.links.size()), cells.at(3));
    // This cell does not hold plain rates.
    if (cells.at(4).find_first_of("|.") != std::string_view::npos) continue;
    std::map<std::string, int> by_rate;
    for (const Link& link : fabric.links) ++by_rate[to_text(link.signalling)];
    for (const auto& [rate, links] : by_rate)
      EXPECT_THAT(cells[4], testing::HasSubstr(fmt::format("{}={}", rate, links)));
  }
}

TEST_F(ReadSamples, WindowsPair) {
  for (const char* name : {"windows-pair", "windows-pair/console-utf16.txt"}) {
    const Fabric fabric = read(name);
    EXPECT_EQ(fabric.devices.size(), 2);
    ASSERT_EQ(fabric.links.size(), 1);
    EXPECT_EQ(to_text(fabric.links[0].signalling), "4xQDR");
    EXPECT_EQ(fabric.managers.at(0).host, "esxi2 HCA-1");
    EXPECT_THAT(fabric.gaps, IsEmpty());
    EXPECT_THAT(codes(name), IsEmpty());
  }
}

TEST_F(ReadSamples, AdapterLists) {
  EXPECT_EQ(read("public/ibstatus/gpud_a100.txt").devices.size(), 9);
  EXPECT_EQ(read("public/ibstat/gpud_a100_all_active_0.txt").devices.size(), 9);
  EXPECT_EQ(read("public/ibstat/gpud_h100_some_down_0.txt").devices.size(), 12);
  EXPECT_EQ(read("public/ibdev2netdev").devices.size(), 4);
  const Fabric failed = read("public/ibstat/gpud_a100_failed_ibpanic_exit-255_0.txt");
  EXPECT_EQ(failed.devices.size(), 8);
  EXPECT_THAT(failed.gaps, ElementsAre(testing::HasSubstr("mlx5_8")));
}

TEST_F(ReadSamples, Findings) {
  for (const char* healthy : {"spark-ring", "public/netplan/nvidia_ring3", "public/netplan/nvidia_pair"}) {
    EXPECT_THAT(codes(healthy), IsEmpty()) << healthy;
  }
  EXPECT_THAT(codes("made/iblinkinfo-no-manager.txt"), ElementsAre("no_subnet_manager"));
  EXPECT_THAT(codes("made/iblinkinfo-degraded.txt"), ElementsAre("link_degraded"));
  for (const char* twins : {"nvidia_ring3_old_twins_same_subnet", "nvidia_asset_ring_twins_same_subnet.yaml"}) {
    EXPECT_THAT(codes(std::string("public/netplan/") + twins), ElementsAre(testing::HasSubstr("twins")));
  }
}

TEST_F(ReadSamples, NetplanWithoutAddresses) {
  EXPECT_EQ(read("public/netplan/nvidia_switch4").hosts.size(), 5);
  for (const char* name : {"twins", "two_ports"}) {
    const Host host = read(fmt::format("public/netplan/nvidia_asset_linklocal_{}.yaml", name)).hosts.at(0);
    EXPECT_TRUE(host.netplan.value_or(std::vector<Interface>{}).at(1).link_local);
  }
}

}  // namespace
}  // namespace sc::topo
