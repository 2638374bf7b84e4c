#include "scwatch/core/schedule/placement.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Scheduler = VirtualCluster;

TEST(Placement, CompletesAShapeAndRefusesOneThatContradictsItself) {
  const auto shape = [](Shape asked, std::uint32_t listed) {
    const auto whole = complete_shape(asked, listed);
    return whole ? fmt::format("{} on {}", whole->ranks, whole->nodes) : whole.error().message;
  };
  EXPECT_EQ(shape({}, 0), "1 on 1");
  EXPECT_EQ(shape({}, 3), "3 on 3");
  EXPECT_EQ(shape({.nodes = 2, .ranks_per_node = 4}, 0), "8 on 2");
  EXPECT_EQ(shape({.ranks = 5, .ranks_per_node = 2}, 0), "5 on 3");
  EXPECT_EQ(shape({.ranks = 5}, 0), "5 on 0");
  EXPECT_THAT(shape({.ranks = 2, .nodes = 3}, 0), HasSubstr("no rank"));
  EXPECT_THAT(shape({9, 2, 4}, 0), HasSubstr("more than"));
  EXPECT_THAT(shape({.nodes = 3}, 2), HasSubstr("-w names 2"));
  EXPECT_THAT(shape({.nodes = 70000, .ranks_per_node = 70000}, 0), HasSubstr("at most"));
}

TEST(Placement, PacksOrSpreadsBySlots) {
  const std::vector<Offer> offers{{"s", 8, true}, {"a", 1}, {"b", 4}, {"c", 2}};
  EXPECT_EQ(place({.ranks = 3}, offers, 0), (Layout{{"a", 1}, {"b", 2}}));
  EXPECT_EQ(place({.ranks = 4, .nodes = 2}, offers, 0), (Layout{{"b", 2}, {"c", 2}}));
  EXPECT_EQ(place({.ranks = 6, .nodes = 2}, offers, 0), (Layout{{"b", 4}, {"c", 2}}));
  EXPECT_EQ(place({.ranks = 8}, offers, 0), std::nullopt);
  EXPECT_EQ(place({.ranks = 8}, offers, 1), (Layout{{"a", 1}, {"b", 4}, {"c", 2}, {"s", 1}}));
}

TEST(Placement, ARestartKeepsSurvivorsInPositionAndPrefersAFreeNodeToASpare) {
  const Layout before{{"a", 2}, {"dead", 2}, {"b", 2}};
  EXPECT_EQ(place({6, 3}, {{"s", 2, true}, {"b", 2}, {"c", 2}, {"a", 2}}, 1, before),
            (Layout{{"a", 2}, {"c", 2}, {"b", 2}}));
}

TEST_F(Scheduler, ALaterJobDoesNotOvertakeOneThatWaitsForSlots) {
  start(2);
  submit(spec(1, 0));
  submit(spec(2, 0));
  submit(spec(1, 0));
  EXPECT_THAT(job(2).reason(), HasSubstr("job 1 holds them"));
  EXPECT_THAT(job(3).reason(), HasSubstr("ahead of it"));
  exit_ranks("n1", 0);
  run_until_state(pb::RUNNING, 2);
  EXPECT_EQ(job(3).state(), pb::QUEUED);
}

TEST_F(Scheduler, AJobThatWaitsForANodeHoldsUpNoOther) {
  start(2);
  pb::Request drain;
  drain.mutable_drain()->add_nodes("n2");
  drain.mutable_drain()->set_reason("bad fan");
  ask(drain);
  submit(spec(2, 0));
  submit(spec(1, 0));
  EXPECT_THAT(job(1).reason(), HasSubstr("n2 is drained (bad fan)"));
  EXPECT_EQ(job(2).state(), pb::RUNNING);
}

TEST_F(Scheduler, ASpareWorksOnlyInPlaceOfAFailedNode) {
  start(3, 1);
  EXPECT_THAT(submit(spec(3, 0)).message(), HasSubstr("can never fit"));
  node("n1").set_cable(false);
  run_for(kTimeout * 2);
  submit(spec(2, 0));
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2", "n3"));
}

TEST_F(Scheduler, NothingIsAcknowledgedOrStartedBeforeItIsStored) {
  start(1);
  disk_stalled_ = true;
  pb::Request request;
  *request.mutable_submit() = spec(1, 0);
  const auto id = send(request);
  run_for(1s);
  EXPECT_FALSE(replies_.contains(id));
  EXPECT_EQ(node("n1").keepers_started, 0);
  watcher_->on_store_trouble("disk full");
  EXPECT_THAT(submit(spec(1, 0)).message(), HasSubstr("disk full"));
  disk_stalled_ = false;
  run_until([&] { return replies_.contains(id) && ranks_on("n1") == Ranks::kRunning; });
}

TEST_F(Scheduler, AnAttachedJobFollowsItsOwnerToANewPathAndEndsWithIt) {
  start(1);
  pb::JobSpec attached = spec(1, 0);
  attached.set_detached(false);
  submit(attached);
  const PeerId old_path = client_;
  const PeerId new_path = connect("admin");
  pb::Request own;
  own.mutable_get_job()->set_job(1);
  own.mutable_get_job()->set_as_owner(true);
  for (const PeerId path : {new_path, old_path}) {
    client_ = path;
    ask(own);
  }
  client_ = connect("admin");
  watcher_->on_disconnected(old_path, true, time());
  run_for(5s);
  EXPECT_EQ(job().state(), pb::RUNNING);
  watcher_->on_disconnected(new_path, true, time());
  run_until_state(pb::CANCELLED);
}

TEST_F(Scheduler, AnObserverMayOnlyLook) {
  start(1);
  client_ = connect("observer");
  EXPECT_EQ(submit(spec(1, 0)).outcome(), pb::Reply::FAILED);
  EXPECT_EQ(status().nodes_size(), 1);
  EXPECT_EQ(status().jobs_size(), 0);
}

TEST_F(Scheduler, AJobOnANodeThatLeftTheConfigMoves) {
  start(2);
  submit(spec(1, 1));
  config_.nodes.erase(config_.nodes.begin());
  start_watcher();
  run_until_attempt(2);
  EXPECT_THAT(nodes_of_job(), ElementsAre("n2"));
}

}  // namespace
}  // namespace sc::test
