// Tests attempts that have no lease, since their job has no other node to go to. VirtualCluster itself fails a
// test in which two attempts overlap.
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Unleased : public VirtualCluster {
 protected:
  bool is_leased() { return job().attempts().rbegin()->leased(); }

  // Leaves job 1 in the queue, with its ranks still running on n2, which is cut off.
  void strand_job() {
    start(2);
    submit(spec(2, 1));
    node("n2").set_cable(false);
    run_until_state(pb::QUEUED);
  }

  // Speaks for `length` as a new scored that holds the name n2, and has no ranks.
  void speak_as_n2(const std::string& boot_id, const std::string& host_name, Duration length) {
    const PeerId peer = connect("node/n2");
    pb::Heartbeat heartbeat = node("n2").sent.back();
    heartbeat.clear_attempts();
    heartbeat.set_boot_id(boot_id);
    heartbeat.set_host_name(host_name);
    for (const TimePoint end = now_ + length; now_ < end; run_for(kTimeout / 4)) {
      heartbeat.set_stamp(to_stamp(time().time));
      heartbeat.set_seen_run(node("n1").answers.back().run());
      heartbeat.set_seen_stamp(node("n1").answers.back().stamp());
      heartbeat.set_applied_version(node("n1").answers.back().version());
      deliver(peer, heartbeat);
    }
  }

  void add_spare() {
    config_.nodes.push_back({"n3", {{"n3.lan", kNodePort}}, 2, true});
    add_host("n3");
    start_watcher();
  }

  pb::Reply declare_dead(const std::string& name) {
    pb::Request request;
    request.mutable_drain()->add_nodes(name);
    request.mutable_drain()->set_reason("it burned");
    request.mutable_drain()->set_dead(true);
    return ask(request);
  }

  bool awaits_n2() { return job().reason().find("may still run on n2") != std::string::npos; }
};

TEST_F(Unleased, OnlyAJobWithNowhereToGoRunsOnWithoutTheWatcher) {
  start(2);
  pb::JobSpec both = spec(2, 1);
  both.set_ranks_per_node(1);
  pb::JobSpec one = both;
  one.set_nodes(1);
  submit(both);
  submit(one);
  watcher_.reset();
  run_for(kTimeout * 10);
  EXPECT_EQ(ranks_on("n1"), Ranks::kRunning);
  EXPECT_EQ(ranks_on("n2"), Ranks::kRunning);
  EXPECT_EQ(ranks_on("n1", 2), Ranks::kFrozen);
}

TEST_F(Unleased, TheSuccessorWaitsForTheNodesWordAndHoldsUpNoOtherJob) {
  strand_job();
  EXPECT_THAT(job().reason(), HasSubstr("`score drain n2 --dead`"));
  add_spare();
  run_for(kPatience * 5);
  submit(spec(1, 0));
  EXPECT_EQ(ranks_on("n1", 2), Ranks::kRunning);
  control(pb::Request::ControlJob::CANCEL, 2);
  EXPECT_EQ(ranks_on("n2"), Ranks::kRunning);
  EXPECT_TRUE(awaits_n2());
  node("n2").set_cable(true);
  run_until_attempt(2);
}

TEST_F(Unleased, ARebootIsAProof) {
  strand_job();
  reboot(node("n2"));
  node("n2").set_cable(true);
  run_until_attempt(2);
}

TEST_F(Unleased, ASecondHostUnderTheNameIsNoProofUntilTheOwnerSaysSo) {
  strand_job();
  speak_as_n2("another kernel/folder", "another host", kPatience * 3);
  EXPECT_EQ(node_view("n2").state(), pb::UP);
  ASSERT_TRUE(awaits_n2());
  node("n2").power_off();
  EXPECT_EQ(declare_dead("n2").outcome(), pb::Reply::OK);
  EXPECT_EQ(job().attempts_size(), 2);
  EXPECT_FALSE(node_view("n2").has_drained());
}

TEST_F(Unleased, TheWaitForAFormerHostHoldsUpNoOtherJob) {
  strand_job();
  speak_as_n2("another kernel/folder", "another host", kPatience * 3);
  submit(spec(1, 0));
  EXPECT_EQ(node_view("n2").state(), pb::UP);
  EXPECT_EQ(job(2).state(), pb::RUNNING);
}

TEST_F(Unleased, ACloneThatHasRunBesideTheNodeIsNotTakenForItsReboot) {
  start(2);
  submit(spec(2, 1));
  // One heartbeat of the clone's is enough, if the node answers after it.
  speak_as_n2("another kernel/folder", node("n2").sent.back().host_name(), 1ms);
  run_for(kTimeout);
  node("n2").set_cable(false);
  start_watcher();
  run_for(10ms);
  speak_as_n2("another kernel/folder", node("n2").sent.back().host_name(), kPatience * 2);
  EXPECT_EQ(node_view("n2").state(), pb::UP);
  EXPECT_TRUE(awaits_n2());
}

TEST_F(Unleased, AWipedStateFolderIsAProofOnlyOnceTheKeeperHasGivenUp) {
  strand_job();
  const pb::Heartbeat last = node("n2").sent.back();
  kill_daemon(node("n2"));
  speak_as_n2(last.boot_id() + "/new folder", last.host_name(), kPatience);
  EXPECT_EQ(ranks_on("n2"), Ranks::kRunning);
  EXPECT_TRUE(awaits_n2());
  speak_as_n2(last.boot_id() + "/new folder", last.host_name(), kTimeout * 3);
  EXPECT_EQ(ranks_on("n2"), Ranks::kGone);
  EXPECT_EQ(job().attempts_size(), 2);
}

TEST_F(Unleased, TheOwnersWordIsAProofButNotForANodeThatAnswers) {
  strand_job();
  add_spare();
  run_for(kPatience);
  EXPECT_THAT(declare_dead("n1").message(), HasSubstr("n1 is not dead"));
  EXPECT_FALSE(node_view("n1").has_drained());
  node("n2").power_off();
  EXPECT_EQ(declare_dead("n2").outcome(), pb::Reply::OK);
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
}

TEST_F(Unleased, TheOwnersWordEndsWhenTheNodeAnswers) {
  start(2);
  submit(spec(2, 1));
  node("n2").set_cable(false);
  run_until_state(pb::PAUSED);
  node("n2").power_off();
  declare_dead("n2");
  EXPECT_LT(run_until([&] { return job().state() == pb::QUEUED; }), kPatience / 2);
  node("n2").power_on();
  node("n2").set_cable(true);
  run_until([&] { return node_view("n2").state() == pb::UP; });
  run_for(10ms);
  EXPECT_THAT(store_.nodes(), testing::Each(testing::Property(&pb::NodeRecord::declared_dead, false)));
}

TEST_F(Unleased, TheFenceCommandIsAProof) {
  config_.watch.fence_command = {"power-off"};
  start(2);
  submit(spec(2, 1));
  node("n2").set_cable(false);
  run_until([&] { return !commands_.empty(); });
  node("n2").power_off();
  finish_command(0);
  run_until_state(pb::QUEUED);
  EXPECT_FALSE(awaits_n2());
}

TEST_F(Unleased, ANewSpareMakesTheAttemptLeasedWithoutAPause) {
  start(2);
  submit(spec(2, 1));
  ASSERT_FALSE(is_leased());
  add_spare();
  run_until([&] { return is_leased(); });
  EXPECT_THAT(log_, testing::Not(HasSubstr("frozen")));
  // The keeper holds the lease by itself.
  kill_daemon(node("n2"));
  run_until_attempt(2);
  EXPECT_EQ(ranks_on("n2"), Ranks::kFrozen);
}

TEST_F(Unleased, ItIsNotLeasedWhileOneNodeHasNotConfirmed) {
  start(2);
  submit(spec(2, 1));
  node("n2").set_cable(false);
  add_spare();
  run_until_state(pb::QUEUED);
  run_for(kPatience);
  EXPECT_FALSE(is_leased());
  EXPECT_TRUE(awaits_n2());
}

}  // namespace
}  // namespace sc::test
