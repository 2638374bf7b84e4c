// Tests the restart and the shutdown of a whole cluster.
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using ClusterStop = VirtualCluster;

pb::Request stop_request(bool restart, bool confirmed = true) {
  pb::Request request;
  request.set_id(4242);
  request.mutable_stop_cluster()->set_restart(restart);
  request.mutable_stop_cluster()->set_confirmed(confirmed);
  return request;
}

TEST_F(ClusterStop, ARestartCostsNoRestartAndEndsJobsThatMayNotRestart) {
  start(2);
  submit(spec(1, 1));
  submit(spec(1, 0));
  const auto daemon_id = node("n1").sent.back().daemon_id();
  EXPECT_EQ(ask(stop_request(true, false)).outcome(), pb::Reply::NEEDS_CONFIRMATION);
  EXPECT_EQ(ask(stop_request(true)).message(), "the cluster restarted with 2 nodes");
  run_until_attempt(2);
  EXPECT_NE(node("n1").sent.back().daemon_id(), daemon_id);
  EXPECT_EQ(job(1).restarts(), 0);
  EXPECT_EQ(job(2).state(), pb::FAILED);
}

TEST_F(ClusterStop, ALossRunsTheActionsInOrderAndGoesOnWithTheNodesThatCame) {
  config_.watch.on_timeout = OnTimeout::kCluster;
  config_.watch.local_action = {"note", "{node}"};
  config_.watch.remote_action = {"reset", "two words"};
  config_.watch.revive_command = {"revive", "{node}"};
  start(3, 1);
  submit(spec(2, 1));
  node("n2").hung = true;
  run_for(kPatience);
  ASSERT_EQ(commands_.size(), 1);
  EXPECT_THAT(commands_[0].words, ElementsAre("note", "n2"));
  EXPECT_EQ(ranks_on("n1"), Ranks::kGone);
  finish_command(0, fail("it failed, which stops nothing"));
  run_for(10ms);
  ASSERT_EQ(commands_.size(), 4);
  EXPECT_THAT(commands_[1].words, ElementsAre("ssh", "n1.lan", "reset", "'two words'"));
  for (const std::size_t index : {1U, 2U, 3U}) finish_command(index);
  run_for(10ms);
  EXPECT_THAT(commands_.back().words, ElementsAre("revive", "n2"));
  run_until_attempt(2);
  EXPECT_THAT(log_, HasSubstr("n2 did not come back within 5.0 s"));
  EXPECT_THAT(nodes_of_job(), ElementsAre("n1", "n3"));
  EXPECT_EQ(job().restarts(), 1);
}

TEST_F(ClusterStop, AWatcherKilledMidwayFinishesTheRestartOnce) {
  start(2);
  submit(spec(2, 1));
  node("n1").ranks_ignore_stop = true;
  send(stop_request(true));
  run_for(50ms);
  const auto daemon_id = node("n2").sent.back().daemon_id();
  start_watcher();
  EXPECT_EQ(ask(stop_request(true)).outcome(), pb::Reply::OK);
  EXPECT_EQ(ask(stop_request(true)).outcome(), pb::Reply::OK);
  run_for(1s);
  EXPECT_EQ(job().attempts().rbegin()->number(), 2);
  EXPECT_NE(node("n2").sent.back().daemon_id(), daemon_id);
}

TEST_F(ClusterStop, ANewWatcherRepeatsNoActionAndRestartsNoDaemonTwice) {
  config_.watch.local_action = {"reboot-switch"};
  config_.watch.remote_action = {"reset-nic"};
  config_.watch.command_timeout = 1s;
  start(2);
  submit(spec(2, 1));
  send(stop_request(true));
  run_until([&] { return commands_.size() == 1; });
  start_watcher();
  EXPECT_GE(run_until([&] { return commands_.size() == 3; }), 1s);
  EXPECT_THAT(commands_[1].words, ElementsAre("ssh", "n1.lan", "reset-nic"));
  start_watcher();
  node("n2").set_cable(false);
  const auto old_daemon = node("n1").sent.back().daemon_id();
  run_until([&] { return node("n1").sent.back().daemon_id() != old_daemon; });
  const auto new_daemon = node("n1").sent.back().daemon_id();
  start_watcher();
  node("n2").set_cable(true);
  EXPECT_EQ(ask(stop_request(true)).message(), "the cluster restarted with 2 nodes");
  run_until_attempt(2);
  EXPECT_EQ(commands_.size(), 3);
  EXPECT_EQ(node("n1").sent.back().daemon_id(), new_daemon);
}

TEST_F(ClusterStop, AShutdownEndsTheDaemonsAndKeepsRestartableJobsForTheNextStart) {
  start(2);
  submit(spec(1, 1));
  submit(spec(1, 0));
  EXPECT_THAT(ask(stop_request(false)).message(), HasSubstr("1 job will run"));
  run_for(10ms);
  EXPECT_TRUE(watcher_exited_);
  EXPECT_FALSE(node("n1").daemon || node("n2").daemon);
  start_watcher();
  run_for(kPatience);
  EXPECT_EQ(node_view("n1").state(), pb::ABSENT);
  EXPECT_EQ(job(2).state(), pb::CANCELLED);
  start_daemon(node("n1"));
  run_until_attempt(2);
}

}  // namespace
}  // namespace sc::test
