// Real captures give the findings that they should, and above all no others.
#include <gtest/gtest.h>

#include "libtopo/checks/check.hpp"
#include "libtopo/views/diagram.hpp"
#include "tests/unit/libtopo/samples.hpp"

namespace sc::topo {
namespace {

class CheckSamples : public Samples {
 protected:
  // Returns a text such as "warning port_down" for each finding in a file, or in all the files of a folder
  // together.
  Words verdicts(const Path& name) const {
    Words lines;
    for (const Finding& one : check(read(name)).findings) {
      lines.push_back((one.severity == Severity::kError ? "error " : "warning ") + one.code);
    }
    return lines;
  }
};

TEST_F(CheckSamples, OutputThatNamesNoHostIsNotDrawnAsOneMore) {
  EXPECT_EQ(make_diagram(read("spark-ring"), {}).boxes.size(), 3);
  EXPECT_EQ(make_diagram(read("spark-ring/ibdev2netdev.txt"), {}).boxes.size(), 1);
}

TEST_F(CheckSamples, HealthyOnesGiveNoFinding) {
  for (const Path folder : {"spark-ring", "windows-pair", "public/ibdev2netdev", "public/ibstatus",
                            "public/netplan/nvidia_switch4"}) {
    for (const auto& file : list_folder(samples_ / folder)) EXPECT_EQ(verdicts(folder / file), Words{}) << file;
  }
  for (const char* name :
       {"spark-ring", "windows-pair", "public/netplan/nvidia_pair", "public/netplan/nvidia_ring3",
        "public/netplan/nvidia_switch4", "public/netplan/nvidia_asset_linklocal_twins.yaml",
        "public/netplan/nvidia_asset_linklocal_two_ports.yaml", "public/ibstat/gpud_a100_all_active_0.txt",
        "public/ibnetdiscover/ndr_dgx_fabric.topo", "public/ibnetdiscover/ndr_lone_hca_no_links.topo",
        "public/ibnetdiscover-p/edr_partial.txt", "public/ibnetdiscover-p/hdr_split_ports_padded_names.txt",
        "public/ibnetdiscover-p/plafrim2_subnet1.txt",
        "public/ibnetdiscover/edr_fdr_mixed_loopback_cables.topo"}) {
    EXPECT_EQ(verdicts(name), Words{}) << name;
  }
}

TEST_F(CheckSamples, FaultyOnesNameTheirFault) {
  const std::string twins = "warning twins_share_subnet";
  EXPECT_EQ(verdicts("made/iblinkinfo-no-manager.txt"), Words{"error no_subnet_manager"});
  EXPECT_EQ(verdicts("made/ibv_devinfo.txt"), Words{"error no_subnet_manager"});
  EXPECT_EQ(verdicts("made/ibstat-vf-linkup-down.txt"), Words{"error port_down"});
  EXPECT_EQ(verdicts("made/rdma-link.txt"), Words{});
  EXPECT_EQ(verdicts("made/iblinkinfo-degraded.txt"), Words{"error link_degraded"});
  EXPECT_EQ(verdicts("public/netplan/nvidia_ring3_old_twins_same_subnet"), Words(3, twins));
  EXPECT_EQ(verdicts("public/netplan/nvidia_asset_ring_twins_same_subnet.yaml"), Words(2, twins));
  EXPECT_EQ(verdicts("public/ibnetdiscover/sdr_manpage_lmc1_1x.topo"), Words(2, "warning link_degraded"));
  EXPECT_EQ(verdicts("public/ibnetdiscover-p/plafrim_subnet0.txt"), Words{"warning link_degraded"});
  EXPECT_EQ(verdicts("public/ibstat/gpud_h100_some_down_0.txt"), Words{"warning port_down"});
}

}  // namespace
}  // namespace sc::topo
