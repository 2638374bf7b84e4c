// Tests how a job is placed around a node on which it keeps failing, and around two that cannot reach each
// other.
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class TroubleSpots : public VirtualCluster {
 protected:
  // Starts nodes that share a network. n1 reports `unreached_` if it is set.
  void start_on_a_switch(int count, int spares = 0) {
    start(count, spares);
    for (VirtualNode& each : nodes_) {
      each.on_heartbeat = [this, name = each.name()](pb::Heartbeat& heartbeat) {
        pb::Interface& interface = *heartbeat.add_interfaces();
        interface.set_name("eth0");
        interface.add_addresses(fmt::format("192.0.2.{}/24", name.substr(1)));
        if (name == "n1" && unreached_) *heartbeat.add_unreached() = *unreached_;
        if (const auto cut = lasting_cuts_.find(name); cut != lasting_cuts_.end()) {
          heartbeat.add_unreached()->set_node(cut->second);
          heartbeat.mutable_unreached(0)->add_stalled_attempts(stalled_attempt_);
        }
      };
    }
    run_for(kTimeout);
  }

  void cut_n1_from_n2(bool stalls) {
    unreached_.emplace().set_node("n2");
    if (stalls) unreached_->add_stalled_attempts(job().attempts().rbegin()->id());
  }

  void fail_on(const std::string& name) {
    const std::uint32_t next = job().attempts().rbegin()->number() + 1;
    exit_ranks(name, 1);
    run_until_attempt(next);
  }

  std::optional<pb::Unreached> unreached_;
  std::map<std::string, std::string> lasting_cuts_;
  std::uint64_t stalled_attempt_ = 0;
};

TEST_F(TroubleSpots, ANodeThatKeepsFailingFirstIsReplacedEvenAcrossANewWatcher) {
  start(4, 2);
  submit(spec(2, 9));
  fail_on("n2");
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n2"));
  start_watcher();
  run_for(kTimeout);
  fail_on("n2");
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
  fail_on("n3");
  fail_on("n3");
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n4"));
  // With nowhere left to go, it returns to the node that failed longest ago.
  fail_on("n4");
  fail_on("n4");
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n2"));
}

TEST_F(TroubleSpots, AnElasticJobDoesWithoutSuchANodeUntilItIsUndrained) {
  start(3);
  pb::JobSpec elastic = spec(2, 9);
  elastic.set_max_nodes(3);
  elastic.set_grow_after(Duration(1s).count());
  submit(elastic);
  fail_on("n2");
  fail_on("n2");
  run_for(5s);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
  pb::Request request;
  request.mutable_drain()->add_nodes("n2");
  ask(request);
  run_until_attempt(4);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3", "n2"));
}

TEST_F(TroubleSpots, ALostNodeEarnsNoBackoffEvenIfARankFailsFirst) {
  start(3);
  submit(spec(2, 9));
  for (std::uint32_t next = 2; next < 8; ++next) {
    const Words members = nodes_of_job();
    node(members[1]).set_cable(false);
    if (next % 2 == 0) exit_ranks(members[0], 1);
    EXPECT_LT(run_until([&] { return job().state() == pb::QUEUED || nodes_of_job() != members; }), 1s);
    EXPECT_EQ(job().attempts().rbegin()->number(), next) << "it waits: " << job().reason();
    node(members[1]).set_cable(true);
    run_for(kTimeout);
  }
}

TEST_F(TroubleSpots, AFailedProbeAloneNamesThePairAndStopsNothing) {
  start_on_a_switch(3);
  submit(spec(2, 1));
  EXPECT_EQ(node("n1").answers.back().assignments(0).neighbors(0).address(), "192.0.2.2");
  cut_n1_from_n2(false);
  run_for(10s);
  EXPECT_THAT(job().reason(), HasSubstr("n1 (192.0.2.1) and n2 (192.0.2.2) cannot reach each other"));
  EXPECT_EQ(job().attempts_size(), 1);
  unreached_.reset();
  run_for(kTimeout);
  EXPECT_THAT(job().reason(), IsEmpty());
}

TEST_F(TroubleSpots, ABriefReportIsIgnored) {
  start_on_a_switch(3);
  submit(spec(2, 1));
  cut_n1_from_n2(true);
  run_for(1s);
  unreached_.reset();
  run_for(5s);
  EXPECT_THAT(log_, Not(HasSubstr("cannot reach")));
}

TEST_F(TroubleSpots, ABriefStallBehindAFirewallIsIgnored) {
  start_on_a_switch(3);
  submit(spec(2, 1));
  cut_n1_from_n2(false);
  run_for(10s);
  cut_n1_from_n2(true);
  run_for(1s);
  cut_n1_from_n2(false);
  run_for(5s);
  EXPECT_EQ(job().attempts_size(), 1);
}

TEST_F(TroubleSpots, AJobDoesNotMoveToAndFroBetweenTwoCutPairs) {
  start_on_a_switch(4);
  submit(spec(3, 99));
  lasting_cuts_ = {{"n1", "n2"}, {"n3", "n4"}};
  for (int second = 0; second < 15; ++second) {
    stalled_attempt_ = job().attempts().rbegin()->id();
    run_for(1s);
  }
  EXPECT_EQ(job().attempts_size(), 2);
  EXPECT_THAT(job().reason(), HasSubstr("cannot reach each other"));
}

TEST_F(TroubleSpots, StalledTrafficMovesAJobOnlyIfItFitsElsewhere) {
  start_on_a_switch(3);
  submit(spec(2, 1));
  submit(spec(1, 0));
  cut_n1_from_n2(true);
  run_for(10s);
  EXPECT_EQ(job().state(), pb::RUNNING);
  exit_ranks("n3", 0);
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
}

TEST_F(TroubleSpots, AFailureDuringACutIsBlamedOnThePairAndKeepsItsExitCode) {
  start_on_a_switch(3, 1);
  submit(spec(2, 1));
  submit(spec(2, 0));
  cut_n1_from_n2(false);
  run_for(kTimeout);
  fail_on("n1");
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
  control(pb::Request::ControlJob::CANCEL);
  run_until([&] { return ranks_on("n2", 2) == Ranks::kRunning; });
  exit_ranks("n2", 7);
  run_until_state(pb::FAILED, 2);
  EXPECT_THAT(job(2).reason(), HasSubstr("cannot reach each other"));
  EXPECT_EQ(job(2).exit_code(), 7);
}

TEST_F(TroubleSpots, AnElasticJobShrinksAroundACutAndGrowsOnceItIsMended) {
  start_on_a_switch(3);
  pb::JobSpec elastic = spec(2, 0);
  elastic.set_max_nodes(3);
  elastic.set_grow_after(Duration(1s).count());
  submit(elastic);
  cut_n1_from_n2(true);
  run_until_attempt(2);
  run_for(10s);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
  unreached_.reset();
  run_until_attempt(3);
  EXPECT_EQ(nodes_of_job().size(), 3);
}

}  // namespace
}  // namespace sc::test
