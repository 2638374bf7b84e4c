// Tests the link gate and the link events on a ring of three nodes.
// Port p0 of each node leads to port p1 of the next.
#include <algorithm>

#include "libbase/text/address.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Duration kStableFor = 1s;

class LinkGate : public VirtualCluster {
 protected:
  void start_ring(int spares = 0) {
    config_.links.stable_for = kStableFor;
    start(3 + spares, spares);
    for (int cable = 1; cable <= 3; ++cable) {
      for (const int end : {0, 1}) {
        pb::Port& port = end_of(cable, end);
        port.set_name(fmt::format("p{}", end));
        port.set_rdma_name(fmt::format("mlx5_{}:1", end));
        port.add_addresses(fmt::format("10.0.{}.{}/24", cable, end + 1));
      }
      set_cable(cable, true);
    }
    run_for(kStableFor + 100ms);
  }

  // Cable 1 joins n1 and n2, and cable 3 joins n3 and n1.
  pb::Port& end_of(int cable, int end) {
    return node(fmt::format("n{}", (cable - 1 + end) % 3 + 1)).ports[fmt::format("p{}", end)];
  }

  void disturb(pb::Port& port, const std::string& how) const {
    port.set_quiet_since(to_stamp(now_));
    port.set_disturbances(port.disturbances() + 1);
    port.set_last_disturbance(how);
  }

  void set_cable(int cable, bool up) {
    for (const int end : {0, 1}) {
      end_of(cable, end).set_up(up);
      end_of(cable, end).set_state(up ? "active" : "down");
      disturb(end_of(cable, end), up ? "came up" : "went down");
    }
    run_for(50ms);
  }

  void flap(int cable, Duration length) {
    for (const TimePoint end = now_ + length; now_ < end;) {
      set_cable(cable, false);
      set_cable(cable, true);
    }
  }

  Words messages_of(const std::string& type) {
    run_for(10ms);
    Words messages;
    for (const auto& event : store_.events()) {
      if (event.type() == type) messages.push_back(event.message());
    }
    return messages;
  }
};

TEST(Subnet, IsTheSameForBothEndsAndNoneForLinkLocal) {
  EXPECT_EQ(subnet_of("192.168.101.22/23"), "192.168.100.0/23");
  EXPECT_EQ(subnet_of("fd00::1:2/112"), "fd00::1:0/112");
  EXPECT_EQ(subnet_of("fe80::1/64"), std::nullopt);
  EXPECT_EQ(subnet_of("10.0.0.1"), std::nullopt);
}

TEST_F(LinkGate, QuietLinksPassAtOnceAndAPortThatNeverHadACableIsNoFault) {
  start_ring();
  node("n1").ports["p2"].set_name("p2");
  node("n1").ports["p2"].set_rdma_name("mlx5_2:1");
  run_for(50ms);
  submit(spec(3, 0));
  EXPECT_EQ(job().state(), pb::RUNNING);
  EXPECT_THAT(messages_of("link.down"), ElementsAre());
}

TEST_F(LinkGate, APulledCableIsNamedByBothEndsAndHoldsOnlyTheJobsThatNeedIt) {
  start_ring();
  set_cable(2, false);
  EXPECT_THAT(messages_of("link.down"), ElementsAre("n2:p0 (to n3:p1) is down", "n3:p1 (to n2:p0) is down"));
  submit(spec(2, 0));
  EXPECT_EQ(job(1).state(), pb::RUNNING);
  exit_ranks("n1", 0);
  exit_ranks("n2", 0);
  submit(spec(3, 0));
  EXPECT_THAT(job(2).reason(), HasSubstr("n2:p0, n3:p1"));
}

TEST_F(LinkGate, APortThatTheConfigNamesIsAlwaysNeeded) {
  start_ring();
  config_.nodes[0].links = Words{"mlx5_0", "eth7"};
  start_watcher();
  run_for(50ms);
  set_cable(1, false);
  submit(spec(1, 0));
  EXPECT_THAT(job().reason(), HasSubstr("n1:eth7, n1:p0"));
}

TEST_F(LinkGate, AFlappingCableHoldsARestartBackUntilItIsQuietAndDoesNotFloodTheHistory) {
  start_ring();
  submit(spec(3, 1));
  flap(1, 100ms);
  exit_ranks("n1", 1);
  flap(1, 3s);
  EXPECT_EQ(job().state(), pb::QUEUED);
  EXPECT_EQ(messages_of("link.down").size(), 4);
  EXPECT_THAT(run_until([&] { return job().state() == pb::RUNNING; }),
              AllOf(testing::Gt(900ms), testing::Lt(kStableFor)));
  run_for(50ms);
  EXPECT_THAT(messages_of("link.up").back(), HasSubstr("no longer flaps"));
}

TEST_F(LinkGate, RisingErrorsAreReportedOnceAndHoldAJobBack) {
  start_ring();
  for (int i = 0; i < 3; ++i) {
    disturb(end_of(1, 0), "counted 3 more symbol_error");
    run_for(50ms);
  }
  submit(spec(3, 0));
  EXPECT_EQ(job().state(), pb::QUEUED);
  EXPECT_THAT(messages_of("link.unstable"), ElementsAre("n1:p0 (to n2:p1) counted 3 more symbol_error"));
}

TEST_F(LinkGate, AtTheDeadlineTheNodesAreSetAsideAndTheyReturnByThemselves) {
  start_ring();
  flap(1, 100ms);
  submit(spec(3, 0));
  flap(1, config_.links.deadline - 200ms);
  EXPECT_EQ(node_view("n1").state(), pb::UP);
  flap(1, 300ms);
  start_watcher();
  flap(1, 100ms);
  EXPECT_EQ(node_view("n1").state(), pb::UNSTABLE);
  EXPECT_THAT(node_view("n2").reason(), AllOf(HasSubstr("n2:p1 (to n1:p0)"), HasSubstr("disturbances")));
  EXPECT_THAT(job().reason(), HasSubstr("n1 is unstable (n1:p0)"));
  run_until_state(pb::RUNNING);
  EXPECT_EQ(node_view("n1").state(), pb::UP);
}

TEST_F(LinkGate, AtTheDeadlineTheJobGoesToASpare) {
  start_ring(1);
  end_of(1, 0).set_up(false);
  run_for(50ms);
  submit(spec(3, 0));
  EXPECT_GE(run_until([&] { return job().state() == pb::RUNNING; }), config_.links.deadline - 20ms);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2", "n3", "n4"));
}

TEST_F(LinkGate, AtTheDeadlineTheJobGoesToTheRingsGoodCable) {
  start_ring();
  set_cable(1, false);
  submit(spec(2, 0));
  run_until_state(pb::RUNNING);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
}

TEST_F(LinkGate, AnUnstableNodeServesOnceItsBadCablesFarEndIsLost) {
  start_ring();
  set_cable(1, false);
  submit(spec(3, 0));
  run_until([&] { return node_view("n2").state() == pb::UNSTABLE; });
  node("n1").set_cable(false);
  run_for(kTimeout * 2);
  submit(spec(2, 0));
  EXPECT_THAT(nodes_of_job(2), ElementsAre("n2", "n3"));
}

TEST_F(LinkGate, APortThatWasRenamedIsNotMissing) {
  start_ring();
  end_of(1, 0).set_name("p0np0");
  run_for(50ms);
  start_watcher();
  run_for(50ms);
  submit(spec(3, 0));
  EXPECT_EQ(job().state(), pb::RUNNING);
}

TEST_F(LinkGate, PortsThatHaveNotBeenReadYetRaiseNoAlarmButHoldAJob) {
  start_ring();
  node("n1").daemon->on_ports_unread();
  run_for(50ms);
  submit(spec(3, 0));
  EXPECT_THAT(job().reason(), HasSubstr("n1:p0"));
  node("n1").daemon->on_ports({});
  run_until_state(pb::RUNNING);
  EXPECT_THAT(messages_of("link.down"), ElementsAre());
}

TEST_F(LinkGate, NoLinkCheckSkipsTheGateEvenOnUnstableNodes) {
  start_ring();
  set_cable(1, false);
  submit(spec(3, 0));
  run_until([&] { return node_view("n1").state() == pb::UNSTABLE; });
  pb::JobSpec unchecked = spec(3, 0);
  unchecked.set_skip_link_check(true);
  submit(unchecked);
  EXPECT_EQ(job(2).state(), pb::RUNNING);
}

TEST_F(LinkGate, AWiredPortIsStillNeededAfterItsDeviceAndBothDaemonsWentUntilUndrainAcceptsThat) {
  start_ring();
  node("n1").ports.erase("p0");
  reboot(node("n1"));
  start_watcher();
  run_for(kTimeout * 2);
  submit(spec(3, 0));
  EXPECT_THAT(job().reason(), HasSubstr("n1:p0"));
  EXPECT_THAT(messages_of("link.down"), ElementsAre("n1:p0 (to n2:p1) is missing"));
  pb::Request undrain;
  undrain.mutable_drain()->add_nodes("n1");
  ask(undrain);
  EXPECT_EQ(job().state(), pb::RUNNING);
}

TEST_F(LinkGate, AClusterRestartWaitsForStableLinksUntilTheDeadline) {
  start_ring();
  pb::Request restart;
  restart.mutable_stop_cluster()->set_restart(true);
  flap(1, 100ms);
  const auto first = send(restart);
  flap(1, 2s);
  EXPECT_FALSE(replies_.contains(first));
  run_until([&] { return replies_.contains(first); });
  EXPECT_THAT(replies_[first].message(), Not(HasSubstr("unstable")));

  set_cable(1, false);
  EXPECT_THAT(ask(restart).message(), HasSubstr("the links of n[1-2] are unstable"));
}

}  // namespace
}  // namespace sc::test
