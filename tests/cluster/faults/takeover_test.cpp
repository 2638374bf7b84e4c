// Tests three watchers on their own etcd while a box, a cable or a watcher fails.
#include <algorithm>

#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/box_faults.hpp"

namespace sc::test {
namespace {

class Takeover : public ClusterTest {
 protected:
  // Returns the nodes whose ranks were ever frozen for lack of a grant.
  static Words frozen_nodes(const Words& nodes) {
    Words frozen;
    for (const std::string& node : nodes) {
      if (contains(contents("logs/" + node), "its lease ran out")) frozen.push_back(node);
    }
    return frozen;
  }

  static void expect_numbered_in_order(const std::vector<Event>& events) {
    for (std::uint64_t seq = 0; const Event& event : events) EXPECT_EQ(event.seq, ++seq) << event;
  }
};

// The second parameter says whether the box leads the watchers and etcd, or neither.
class BoxFails : public Takeover, public testing::WithParamInterface<std::tuple<BoxFault, bool>> {};

TEST_P(BoxFails, JobsElsewhereRunOnAndAnElasticJobShrinksAndGrows) {
  const auto& [fault, leads] = GetParam();
  Cluster cluster({.watchers = 3, .slots = 4, .timeout = "3s", .node = absent_spare()});
  const std::string leader = cluster.await_leader();
  lead_etcd(cluster, leader);
  const std::string box = leads ? leader : watchers_but(cluster, leader).substr(0, 2);
  const std::string others = watchers_but(cluster, box);
  const Journal healthy("healthy");
  const Journal elastic("elastic");
  const int bystander = cluster.submit("--restart 5 -w " + others, healthy.script());
  const int victim =
      cluster.submit("-N 2:3 --grow-after 100ms --restart 1 --stop-grace 100ms", elastic.script());
  healthy.await_writers(0, 2);
  elastic.await_writers(0, 3);
  ASSERT_TRUE(cluster.job(bystander).leased);
  ASSERT_THAT(cluster.score("drain {} --reason kept", box), exits(0));
  const std::size_t acknowledged = cluster.events().size();

  fault.inflict(cluster, box);
  EXPECT_THAT(cluster.run("-w " + others, "echo new"), prints("new\nnew\n"));
  elastic.await_writers(1, 2);
  EXPECT_EQ(cluster.node(box).drained, "kept");

  fault.mend(cluster, box);
  ASSERT_THAT(cluster.score("undrain {}", box), exits(0));
  elastic.await_writers(2, 3);
  cluster.await_watchers();
  touch("finish");
  EXPECT_THAT(cluster.score("wait {}", victim), exits(0));
  EXPECT_EQ(cluster.await_job(bystander, "done").attempts, 1);
  EXPECT_THAT(frozen_nodes(words(replace_all(others, ",", " "))), IsEmpty());
  EXPECT_THAT(elastic.overlaps(), IsEmpty());
  EXPECT_GT(cluster.events().size(), acknowledged);
  expect_numbered_in_order(cluster.events());
  for (const Event& event : cluster.events("node.up")) {
    EXPECT_TRUE(event.seq <= acknowledged || event.node == box) << "this node was never away: " << event;
  }
  if (leads) {
    EXPECT_THAT(cluster.events("watcher.elected"), SizeIs(testing::Ge(2)));
  }
}

std::string box_case_name(const testing::TestParamInfo<BoxFails::ParamType>& info) {
  return (std::get<1>(info.param) ? "Leader" : "Standby") + std::get<0>(info.param).name;
}

INSTANTIATE_TEST_SUITE_P(, BoxFails, testing::Combine(testing::ValuesIn(box_faults()), testing::Values(true)),
                         box_case_name);
INSTANTIATE_TEST_SUITE_P(Standby, BoxFails,
                         testing::Combine(testing::Values(box_faults().front()), testing::Values(false)),
                         box_case_name);

// The parameter says which ways the cable between the leader and another box is cut.
class PairIsCut : public Takeover, public testing::WithParamInterface<std::string> {};

TEST_P(PairIsCut, TheBoxThatReachesBothLeadsAndNoNodeIsLost) {
  Cluster cluster({.watchers = 3, .timeout = "3s", .node = absent_spare()});
  const std::string leader = cluster.await_leader();
  lead_etcd(cluster, leader);
  const std::string far = watchers_but(cluster, leader).substr(0, 2);
  const std::string middle = watchers_but(cluster, leader).substr(3);
  const Journal journal;
  const int job = cluster.submit(fmt::format("--restart 1 -w {},{}", far, middle), journal.script());
  journal.await_writers(0, 2);
  ASSERT_TRUE(cluster.job(job).leased);
  const std::size_t elections = cluster.events("watcher.elected").size();

  if (GetParam() != "FromTheLeader") cluster.host(leader).ignore(cluster.host(far));
  if (GetParam() != "ToTheLeader") cluster.host(far).ignore(cluster.host(leader));
  EXPECT_EQ(cluster.await_leader(leader), middle);
  journal.await_progress(0, 2, 3s);
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(0));
  EXPECT_THAT(cluster.events("watcher.elected"), SizeIs(elections + 1));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
  EXPECT_EQ(cluster.job(job).attempts, 1);
  EXPECT_THAT(frozen_nodes(cluster.nodes()), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, PairIsCut, testing::Values("BothWays", "ToTheLeader", "FromTheLeader"),
                         [](const auto& named) { return named.param; });

TEST_F(Takeover, ARingWithWiFiLosesItsLeaderAndThenTheLastCable) {
  Cluster cluster({.watchers = 3, .timeout = "3s", .node = absent_spare(), .start = false});
  // Each watcher lists its two cables first. Of those, each other box can reach only one.
  for (int box = 0; box < 3; ++box) {
    const std::string name = cluster.nodes()[static_cast<std::size_t>(box)];
    cluster.host(name).add_cable(cluster.host(fmt::format("n{}", ((box + 1) % 3) + 1)),
                                 fmt::format("ring{}", box), box);
    edit_file("cluster.toml", fmt::format("[[watcher]]\nname = \"{}\"\n", name),
              fmt::format(
                  "[[watcher]]\nname = \"{0}\"\naddress = [\"198.51.100.{1}\", \"198.51.100.{2}\", \"{0}\"]\n",
                  name, (4 * box) + 1, (4 * ((box + 2) % 3)) + 2));
  }
  cluster.start_all();
  const std::string leader = cluster.await_leader();
  lead_etcd(cluster, leader);
  const std::string others = watchers_but(cluster, leader);
  const Journal journal;
  const int job = cluster.submit("--restart 1 -w " + others, journal.script());
  journal.await_writers(0, 2);
  ASSERT_TRUE(cluster.job(job).leased);

  cluster.host(leader).power_off();
  cluster.await_leader(leader);
  // This cable joins the two boxes that are left. etcd takes seconds to move to Wi-Fi, and the grants do not.
  const int cable = (leader.back() - '0') % 3;
  cluster.host(fmt::format("n{}", cable + 1)).ip(fmt::format("link set ring{} down", cable));
  journal.await_progress(0, 2, 3s);
  EXPECT_THAT(cluster.run("-w " + others, "true"), exits(0));
  EXPECT_EQ(cluster.job(job).attempts, 1);
  EXPECT_THAT(frozen_nodes(cluster.nodes()), IsEmpty());
}

TEST_F(Takeover, TheNewLeaderNamesTheCauseForNodesThatItNeverHeard) {
  Cluster cluster({.nodes = 5, .watchers = 3, .timeout = "2s"});
  const std::string leader = cluster.await_leader();
  for (const std::string& box : cluster.watchers()) {
    for (const std::string node : {"n4", "n5"})
      await_text("logs/" + node, "connected to the watcher at " + box);
  }
  cluster.host(leader).cut_off();
  cluster.daemon("n4").signal(SIGSTOP);
  cluster.daemon("n5").kill();
  cluster.await_status("three nodes to be lost", [](const Status& seen) {
    return std::ranges::count(seen.nodes, "lost", &NodeStatus::state) == 3;
  });
  const Status status = cluster.status();
  EXPECT_EQ(status.node(leader).cause, "unreachable");
  EXPECT_EQ(status.node("n4").cause, "daemon_hung");
  EXPECT_EQ(status.node("n5").cause, "daemon_exited");
}

TEST_F(Takeover, AStoppedLeaderThatComesBackStandsByAndFencesNothing) {
  Cluster cluster(
      {.watchers = 3, .watch = {R"(revive_command = ["touch", "revived-{node}"])"}, .plain_user = true});
  const std::string first = cluster.await_leader();
  cluster.daemon("scwatch@" + first).signal(SIGSTOP);
  cluster.await_leader(first);
  EXPECT_EQ(cluster.await_event("watcher.lost").node, first);
  EXPECT_THAT(cluster.score("status").out, HasSubstr("one more failure would be too many"));
  const int job = cluster.submit("-N 3", "true");
  cluster.await_job(job, "done");

  cluster.daemon("scwatch@" + first).signal(SIGCONT);
  cluster.await_watchers();
  EXPECT_THAT(contents("logs/scwatch@" + first), HasSubstr("no longer leading"));
  EXPECT_EQ(cluster.await_event("watcher.up").node, first);
  EXPECT_EQ(cluster.job(job).state, "done");
  EXPECT_THAT(list_folder("."), Not(Contains(HasSubstr("revived"))));
}

TEST_F(Takeover, AfterAllLosePowerTheJobComesBackAndAShutdownEndsEveryWatcherAndItsEtcd) {
  Cluster cluster({.watchers = 3});
  const Journal journal;
  cluster.submit("-N 3 --restart always --stop-grace 100ms", journal.script());
  journal.await_writers(0, 3);
  for (const std::string& box : cluster.nodes()) cluster.host(box).cut_off();
  for (const std::string& box : cluster.nodes()) cluster.host(box).power_off();
  for (const std::string& box : cluster.nodes()) cluster.boot(box);
  journal.await_writers(1, 3);
  cluster.await_watchers();

  for (const std::string& box : cluster.nodes()) cluster.daemon("scwatch@" + box).signal(SIGHUP);
  for (const std::string& box : cluster.nodes()) await_text("logs/scwatch@" + box, "reloading");
  journal.await_progress(1, 3, 1s);
  cluster.await_watchers();
  ASSERT_THAT(cluster.score("shutdown --yes"), exits(0));
  for (const std::string& box : cluster.nodes()) EXPECT_THAT(cluster.daemon("scwatch@" + box).wait(), exits(0));
  await_no_processes_but({});
}

}  // namespace
}  // namespace sc::test
