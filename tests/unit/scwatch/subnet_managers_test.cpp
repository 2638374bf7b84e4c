// Tests how the watcher follows InfiniBand subnet managers, on three nodes with ports on one or two subnets.
#include <algorithm>
#include <set>

#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::uint64_t kNobody = 0;

class SubnetManagers : public VirtualCluster {
 protected:
  // Has a port report which master it hears.
  void hear(const std::string& name, std::uint64_t master, const std::string& state = "active",
            const std::string& port_name = "mlx5_0:1") {
    pb::Port& port = node(name).ports[port_name];
    port.set_name(port_name);
    port.set_rdma_name(port_name);
    port.set_infiniband(true);
    port.set_state(state);
    port.set_up(state == "active");
    port.mutable_manager()->set_answers(master != kNobody);
    port.mutable_manager()->set_guid(master);
    port.mutable_manager()->set_host(master != kNobody ? fmt::format("host{}", master) : "");
    run_for(100ms);
  }

  void all_hear(std::uint64_t master, const std::string& state = "active") {
    for (const char* name : {"n1", "n2", "n3"}) hear(name, master, state);
  }

  // Returns the events about subnet managers, each as "TYPE: MESSAGE" without the types' common prefix.
  Words story() const {
    constexpr std::string_view kStart = "subnet_manager.";
    Words lines;
    for (const auto& event : store_.events()) {
      if (event.type().starts_with(kStart))
        lines.push_back(event.type().substr(kStart.size()) + ": " + event.message());
    }
    return lines;
  }
};

TEST_F(SubnetManagers, ALossAndAReturnAreEachToldOnce) {
  start(3);
  all_hear(1);
  hear("n1", kNobody);
  hear("n2", kNobody);
  EXPECT_THAT(story(), IsEmpty());
  hear("n3", kNobody);
  all_hear(1);
  EXPECT_THAT(story(), ElementsAre(AllOf(HasSubstr("lost: "), HasSubstr("host1"), HasSubstr("n[1-3]")),
                                   HasSubstr("up: ")));
}

TEST_F(SubnetManagers, AHandoverAndItsReverseAreEachToldOnce) {
  start(3);
  all_hear(1);
  hear("n3", kNobody);
  all_hear(2);
  all_hear(1);
  EXPECT_THAT(story(), ElementsAre(testing::ContainsRegex("moved: .*host1.* to .*host2"),
                                   testing::ContainsRegex("moved: .*host2.* to .*host1")));
}

TEST_F(SubnetManagers, TwoHandoversWithinOnePollAreTwoMoves) {
  start(3);
  all_hear(1);
  hear("n1", 2);
  hear("n2", 3);
  hear("n3", 2);  // It asked before n2 did, but its heartbeat came later.
  all_hear(3);
  EXPECT_THAT(story(), ElementsAre(testing::ContainsRegex("moved: .*host1.* to .*host2"),
                                   testing::ContainsRegex("moved: .*host2.* to .*host3")));
  all_hear(1);
  EXPECT_THAT(story(),
              ElementsAre(testing::_, testing::_, testing::ContainsRegex("moved: .*host3.* to .*host1")));
}

TEST_F(SubnetManagers, AStandbyThatTakesOverEndsTheLoss) {
  start(3);
  all_hear(1);
  all_hear(kNobody);
  all_hear(2);
  run_for(20s);
  EXPECT_THAT(story(), ElementsAre(HasSubstr("lost: "), HasSubstr("moved: "), HasSubstr("up: ")));
}

// Each port asks at its own pace, and some may not have asked yet when the master dies.
class ReportsInAnyOrder : public SubnetManagers {
 protected:
  // Each digit of `order` is a node's next report: first silence, then `successor`.
  Words replay(int knew_the_master, const std::string& order, std::uint64_t successor) {
    for (VirtualNode& each : nodes_) each.ports.clear();
    start_watcher();
    run_for(1s);
    const std::size_t told_before = story().size();
    for (int number = 1; number <= knew_the_master; ++number) hear(fmt::format("n{}", number), 1);
    std::set<char> silent;
    for (const char digit : order) {
      const bool falls_silent = silent.insert(digit).second;
      if (!falls_silent) silent.erase(digit);
      hear(fmt::format("n{}", digit), falls_silent ? kNobody : successor);
      if (silent.size() == nodes_.size()) run_for(16s);
    }
    const Words all = story();
    return {all.begin() + static_cast<std::ptrdiff_t>(told_before), all.end()};
  }

  void expect_always(std::uint64_t successor, const testing::Matcher<Words>& expected) {
    start(3);
    for (int knew_the_master = 1; knew_the_master <= 3; ++knew_the_master) {
      std::string order = "112233";
      do {
        ASSERT_THAT(replay(knew_the_master, order, successor), expected)
            << "the first " << knew_the_master << " knew the master, and the reports came from " << order;
      } while (std::ranges::next_permutation(order).found);
    }
  }
};

TEST_F(ReportsInAnyOrder, TellOfOneMoveAndAtMostOneLoss) {
  const auto moved = testing::ContainsRegex("moved: .*host1.* to .*host2");
  expect_always(2, AnyOf(ElementsAre(moved), ElementsAre(HasSubstr("lost: "), moved, HasSubstr("up: "))));
}

TEST_F(ReportsInAnyOrder, TellOfAtMostOneLossIfTheMasterReturns) {
  expect_always(1, AnyOf(IsEmpty(), ElementsAre(HasSubstr("lost: "), HasSubstr("up: "))));
}

TEST_F(SubnetManagers, APortThatIsCabledToAnotherSubnetIsNoMove) {
  start(3);
  hear("n1", 1);
  hear("n2", 1);
  hear("n3", 2);
  node("n2").ports.at("mlx5_0:1").clear_manager();
  run_for(1s);
  hear("n2", 2);
  EXPECT_THAT(story(), IsEmpty());
}

TEST_F(SubnetManagers, APortThatJoinsDuringALossIsNoSecondLoss) {
  start(3);
  hear("n1", 1);
  hear("n1", kNobody);
  hear("n2", kNobody, "init");
  run_for(20s);
  all_hear(1);
  EXPECT_THAT(story(), ElementsAre(HasSubstr("lost: "), HasSubstr("up: ")));
}

TEST_F(SubnetManagers, OneSubnetsManagerDoesNotHideAnothersAbsence) {
  start(3);
  hear("n1", 1);
  hear("n1", kNobody, "init", "mlx5_1:1");
  run_for(5s);
  EXPECT_THAT(story(), IsEmpty());
  run_for(15s);
  hear("n2", 1);
  EXPECT_THAT(story(), ElementsAre(HasSubstr("lost: no subnet manager answers n1")));
  hear("n1", 2, "active", "mlx5_1:1");
  EXPECT_THAT(story(), ElementsAre(HasSubstr("lost: "), AllOf(HasSubstr("up: "), HasSubstr("host2"))));
}

TEST_F(SubnetManagers, APortThatHasAlwaysWaitedFailsTheGateWithThatCause) {
  config_.links.deadline = 1s;
  start(3);
  all_hear(kNobody, "init");
  submit(spec(3, 0));
  EXPECT_THAT(job().reason(), HasSubstr("n1:mlx5_0:1 (waiting for a subnet manager)"));
  run_for(2s);
  EXPECT_EQ(node_view("n1").state(), pb::UNSTABLE);
  EXPECT_EQ(node_view("n1").reason(), "n1:mlx5_0:1 is waiting for a subnet manager");
  all_hear(1);
  run_until_state(pb::RUNNING);
}

TEST_F(SubnetManagers, TheCommandRunsForOneNodeAtATimeWithBackoffAndABound) {
  config_.links.subnet_manager_command = {"start-sm", "{node}"};
  config_.watch.retries = 2;
  start(3);
  all_hear(kNobody, "init");
  ASSERT_THAT(commands_, SizeIs(1));
  EXPECT_THAT(commands_[0].words, ElementsAre("start-sm", "n1"));
  finish_command(0, fail("no opensm here"));
  EXPECT_GE(run_until([&] { return commands_.size() == 2; }), 14s);
  EXPECT_THAT(commands_[1].words, ElementsAre("start-sm", "n2"));
  finish_command(1);
  EXPECT_GE(run_until([&] { return log_.find("giving up after 2 runs") != std::string::npos; }), 29s);
  EXPECT_THAT(commands_, SizeIs(2));

  all_hear(1);
  all_hear(kNobody);
  EXPECT_THAT(commands_, SizeIs(3));
}

}  // namespace
}  // namespace sc::test
