// Tests the decisions behind a live check and a bench: the paths, the probes, the rounds and the verdicts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "score/fabric/bench_report.hpp"
#include "score/fabric/live_probe_plan.hpp"

namespace sc {
namespace {

using namespace topo;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Verdict = Measurement::Verdict;

void add_roce(Fabric& fabric, const std::string& host, const std::string& name, const Words& addresses,
              unsigned mtu = 9000) {
  if (fabric.hosts.empty() || fabric.hosts.back().name != host) fabric.hosts.push_back({.name = host});
  fabric.hosts.back().interfaces.push_back({.name = name, .carrier = true, .mtu = mtu, .addresses = addresses});
  const Port port{.number = 1,
                  .state = PortState::kActive,
                  .link_layer = LinkLayer::kEthernet,
                  .rate_gbps = 200,
                  .netdev = name};
  fabric.devices.push_back({.name = "roce-" + name, .host = host, .ports = {port}});
}

Fabric on_one_switch(int nodes) {
  Fabric fabric;
  for (int node = 1; node <= nodes; ++node)
    add_roce(fabric, fmt::format("n{}", node), "e0",
             {fmt::format("10.0.{}.{}/16", node / 200, 1 + node % 200)});
  return fabric;
}

Words spelled(const std::vector<FabricPath>& paths) {
  Words texts;
  for (const auto& path : paths) texts.push_back(to_text(path));
  return texts;
}

TEST(FabricPaths, ACableIsOnePathAndASwitchIsACircle) {
  EXPECT_THAT(ip_paths(on_one_switch(1)), IsEmpty());
  EXPECT_THAT(spelled(ip_paths(on_one_switch(2))), ElementsAre("n1:e0 - n2:e0"));
  EXPECT_THAT(spelled(ip_paths(on_one_switch(3))),
              ElementsAre("n1:e0 - n2:e0", "n2:e0 - n3:e0", "n3:e0 - n1:e0"));
}

TEST(FabricPaths, EveryPortOfAHostWithManyIsPairedWithAnotherHost) {
  Fabric fabric;
  for (const char* port : {"1", "2", "3"}) add_roce(fabric, "a", port, {fmt::format("10.0.0.{}/24", port)});
  add_roce(fabric, "b", "1", {"10.0.0.9/24"});
  EXPECT_THAT(spelled(ip_paths(fabric)), ElementsAre("a:1 - b:1", "b:1 - a:2", "a:3 - b:1"));
}

TEST(FabricPaths, DownPortsAndStrayAddressesAreLeftOut) {
  Fabric fabric = on_one_switch(3);
  fabric.hosts[2].interfaces[0].carrier = false;
  for (Host& host : fabric.hosts)
    host.interfaces[0].addresses->push_back("169.254.1." + host.name.substr(1) + "/16");
  EXPECT_THAT(spelled(ip_paths(fabric)), ElementsAre("n1:e0 - n2:e0"));
}

TEST(FabricPaths, TwinsDivideTheirPortsRate) {
  Fabric fabric;
  for (const char* host : {"1", "2"}) {
    add_roce(fabric, host, "enp1s0f0np0", {fmt::format("10.0.0.{}/24", host)});
    add_roce(fabric, host, "enP2p1s0f0np0", {fmt::format("10.0.1.{}/24", host)});
  }
  const auto paths = rdma_paths(fabric);
  ASSERT_THAT(paths, SizeIs(2));
  EXPECT_EQ(Measurement{paths[0]}.expected_gbps(), 100);
}

TEST(FabricPaths, InfiniBandPortsArePairedWithinTheirSubnetWithoutAddresses) {
  Fabric fabric;
  for (const unsigned number : {1U, 2U}) fabric.devices.push_back({Device::Kind::kSwitch, Guid{100 + number}});
  for (const unsigned node : {1U, 2U}) {
    Device adapter{.guid = Guid{node}, .name = "mlx5_0", .host = fmt::format("n{}", node)};
    for (const unsigned port : {1U, 2U}) {
      adapter.ports.push_back(
          {.number = port, .state = PortState::kActive, .link_layer = LinkLayer::kInfiniBand});
      fabric.links.push_back({{Guid{node}, port}, {Guid{100 + port}, node}});
    }
    fabric.devices.push_back(adapter);
  }
  EXPECT_THAT(spelled(rdma_paths(fabric)),
              ElementsAre("n1:mlx5_0:1 - n2:mlx5_0:1", "n1:mlx5_0:2 - n2:mlx5_0:2"));
}

TEST(ProbePlan, ANodeOnALargeSwitchSendsFivePackets) {
  const auto round = ProbePlan(on_one_switch(1000)).next_round();
  ASSERT_THAT(round, SizeIs(1000));
  for (const auto& [node, step] : round) ASSERT_EQ(step.send().packets_size(), 5) << node;
}

// Delivers the packets of a round among n1 and n2, up to a size.
void deliver(ProbePlan& plan, unsigned largest) {
  for (const auto& [node, step] : plan.next_round()) {
    pb::StepResult::Heard heard;
    for (const auto& packet : step.send().packets()) {
      if (packet.address().empty()) {
        heard.add_broadcasts()->set_mark(packet.mark());
        heard.mutable_broadcasts(0)->set_heard_on("e0");
      } else if (packet.size() <= largest) {
        heard.add_arrived(packet.mark());
      }
    }
    plan.on_heard(node == "n1" ? "n2" : "n1", heard);
  }
}

TEST(ProbePlan, WhatWasLostIsSentAgainAndNoMore) {
  Fabric fabric = on_one_switch(2);
  ProbePlan plan(fabric);
  deliver(plan, 1500);
  EXPECT_EQ(plan.next_round().at("n1").send().packets_size(), 2);
  plan.write_into(fabric);
  EXPECT_THAT(fabric.probes, ElementsAre(Probe{{"n1", "e0"}, {"n2", "e0"}, "10.0.0.3", 9000, true, false},
                                         Probe{{"n2", "e0"}, {"n1", "e0"}, "10.0.0.2", 9000, true, false}));
  EXPECT_THAT(fabric.sightings, SizeIs(2));
  deliver(plan, 9000);
  EXPECT_THAT(plan.next_round(), IsEmpty());
}

TEST(ProbePlan, ANodeThatFailsIsAGapAndNotALostPacket) {
  Fabric fabric = on_one_switch(2);
  ProbePlan plan(fabric);
  plan.on_failure("n2", {"it hung"});
  plan.write_into(fabric);
  EXPECT_THAT(plan.nodes(), ElementsAre("n1"));
  EXPECT_THAT(fabric.probes, IsEmpty());
  EXPECT_THAT(fabric.gaps, ElementsAre("The cables of n2 were not probed: it hung."));
}

TEST(BenchRounds, ALargeSwitchTakesThreeRoundsWithNoNodeTwiceInOne) {
  const auto paths = rdma_paths(on_one_switch(501));
  const auto rounds = plan_rounds(paths);
  ASSERT_THAT(rounds, SizeIs(3));
  EXPECT_EQ(rounds[0].size() + rounds[1].size() + rounds[2].size(), paths.size());
  for (const auto& round : rounds) {
    std::set<std::string> nodes;
    for (const auto place : round) nodes.insert({paths[place].a.where.host, paths[place].b.where.host});
    EXPECT_EQ(nodes.size(), 2 * round.size());
  }
}

Measurement measured(double rate, double by_a, double by_b) {
  return {.path = {{.where = {"a", "e0"}, .usable_gbps = rate}, {.where = {"b", "e0"}, .usable_gbps = rate}},
          .reads = {{{by_a, 2}, {by_b, 2}}}};
}

Words reasons(std::vector<Measurement> measurements) {
  flag_slow_paths(measurements);
  Words texts;
  for (const auto& one : measurements) texts.push_back(one.verdict == Verdict::kSlow ? one.reason : "");
  return texts;
}

TEST(BenchVerdict, HealthyPathsOfDifferentRatesPass) {
  EXPECT_THAT(reasons({measured(100, 92, 97), measured(100, 109, 108), measured(40, 25, 26)}),
              ElementsAre("", "", ""));
}

TEST(BenchVerdict, OneSlowDirectionIsEnough) {
  EXPECT_THAT(reasons({measured(100, 95, 13)}),
              ElementsAre("it carries 13 Gb/s, less than half of the 100 Gb/s expected"));
}

TEST(BenchVerdict, APathFarBelowItsSiblingsIsSlowEvenWithNoKnownRate) {
  for (const double rate : {100, 0}) {
    EXPECT_THAT(reasons({measured(rate, 60, 60), measured(rate, 96, 96)}),
                ElementsAre("it carries 60 Gb/s, where other paths of its rate carry 96", ""));
  }
}

TEST(BenchVerdict, FailedPathsDoNotLowerTheBar) {
  Measurement failed = measured(100, 0, 0);
  failed.verdict = Verdict::kFailed;
  EXPECT_THAT(reasons({failed, failed, measured(100, 60, 60), measured(100, 96, 96)}),
              ElementsAre("", "", HasSubstr("other paths"), ""));
}

TEST(BenchReport, NamesBothEndsAndWhatWasLeftOut) {
  BenchReport report{{measured(100, 95, 13)}, {"c:\x1b[2J is down."}};
  flag_slow_paths(report.measurements);
  EXPECT_THAT(bench_text(report), AllOf(HasSubstr("95.0 / 13.0"), HasSubstr("slow: a:e0 - b:e0: it carries 13"),
                                        HasSubstr("not measured: c:\\x1b")));
  EXPECT_THAT(bench_json(report), HasSubstr(R"("verdict": "slow")"));
}

}  // namespace
}  // namespace sc
