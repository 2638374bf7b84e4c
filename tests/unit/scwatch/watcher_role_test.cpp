// Scripted takeovers on virtual time, at the default timeout of 3 s. Host N has the watcher wN and the node nN.
// A fourth host has only a spare node, so that every job is leased.
#include <csignal>

#include <gmock/gmock.h>

#include "tests/sim/model/cluster.hpp"

namespace sc::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Config with_own_etcd() {
  Config config;
  config.watchers = {{"w1"}, {"w2"}, {"w3"}};
  for (const std::string name : {"n1", "n2", "n3", "n4"})
    config.nodes.push_back({name, {{name, kNodePort}}, 2, name == "n4"});
  return config;
}

Config with_sites_etcd(std::size_t watchers) {
  Config config = with_own_etcd();
  config.watchers.resize(watchers);
  config.watch.etcd.endpoints = {{"etcd"}};
  return config;
}

sim::Parts parts_of_host(std::size_t index) {
  return {fmt::format("w{}", index + 1), fmt::format("n{}", index + 1)};
}

// The seed chooses the first leader, how the clocks drift, and the phase of the heartbeats at which a test
// acts.
class ElectedCluster : sim::Observer {
 public:
  ElectedCluster(const Config& config, std::uint64_t seed)
      : world(seed, false), cluster(world, *this, config, 1) {
    for (sim::WatchHost& watcher : cluster.watchers) {
      watcher.on_command = [this, &watcher](const watch_effect::RunCommand& command) {
        commands.push_back(command.words);
        world.after(100ms, [report = watcher.reporter_for(command.id)] { report({}); });
      };
      watcher.start();
    }
  }

  // Starts a job on every host but `left_out`, whose node joins only afterwards.
  void start_job(std::size_t left_out = 3) {
    for (std::size_t index = 0; index < 3; ++index) {
      if (index == left_out) continue;
      world.run_for(world.up_to(100ms));
      cluster.nodes[index].power_on();
    }
    const std::uint32_t nodes = left_out < 3 ? 2 : 3;
    submit(nodes);
    run_until([&] { return starts == nodes; });
    cluster.power_on();
    world.run_for(500ms + world.up_to(375ms));
  }

  void submit(std::uint32_t nodes) {
    pb::Request request;
    pb::JobSpec& spec = *request.mutable_submit();
    spec.add_argv("train");
    spec.set_nodes(nodes);
    spec.set_ranks_per_node(1);
    spec.set_max_restarts(5);
    spec.set_stop_signal(SIGTERM);
    spec.set_detached(true);
    cluster.user.ask(request);
  }

  void run_until(const std::function<bool()>& condition) {
    for (int step = 0; step < 3000 && !condition(); ++step) world.run_for(10ms);
    EXPECT_TRUE(condition()) << log << world.violation();
  }

  void cut_between(const sim::Parts& one, const sim::Parts& other) const {
    sim::cut(cluster.wires(one, other));
    sim::cut(cluster.wires(other, one));
  }

  void stall_etcd(Duration length) {
    cluster.etcd.stall();
    world.after(length, [this] { cluster.etcd.resume(); });
  }

  // Checks that no rank is frozen in the time that a takeover may take, and that a new job then starts.
  void expect_work_to_go_on() {
    world.run_for(2500ms);
    const std::uint32_t before = starts;
    submit(1);
    run_until([&] { return starts > before; });
    EXPECT_THAT(frozen, IsEmpty()) << log;
  }

  std::size_t leading_host() { return std::stoul(cluster.leader()->name().substr(1)) - 1; }

  // Returns the stored events about watchers, each as "TYPE NAME".
  Words watcher_events() const {
    Words found;
    for (const pb::Event& event : cluster.etcd.contents().events()) {
      if (event.type().starts_with("watcher.")) found.push_back(event.type() + " " + event.node());
    }
    return found;
  }

  bool is_stored_as_being_fenced(const std::string& name) const {
    const auto& nodes = cluster.etcd.contents().nodes();
    return std::ranges::find(nodes, name, &pb::NodeRecord::name)->being_fenced();
  }

  std::uint32_t starts = 0;  // How often ranks have started or thawed on any node.
  Words frozen;
  std::vector<Words> commands;
  int exits = 0;
  std::string log;
  sim::World world;
  sim::Cluster cluster;

 private:
  void on_ranks(const pb::Launch& launch, sim::Ranks state) override {
    EXPECT_TRUE(launch.leased());
    if (state == sim::Ranks::kRunning) ++starts;
    if (state == sim::Ranks::kFrozen) frozen.push_back(launch.node());
  }
  void on_watcher_exit() override { ++exits; }
  void on_watcher_log(const LogLine& line) override {
    log += fmt::format("{} ms: {}\n", world.now().time_since_epoch() / 1ms, line.message);
  }
  void on_reply(const pb::Reply& /*reply*/) override {}
};

// Strikes each host in turn, under each kind of store and at several phases of the heartbeats. Each time, etcd
// takes 0.7 s to elect a leader of its own.
void strike_each_host(const std::function<void(ElectedCluster&, std::size_t host)>& strike) {
  for (const Config& config : {with_own_etcd(), with_sites_etcd(3), with_sites_etcd(2)}) {
    for (std::uint64_t seed = 1; seed <= 6; ++seed) {
      for (std::size_t host = 0; host < config.watchers.size(); ++host) {
        SCOPED_TRACE(fmt::format("host {} of {}, seed {}", host + 1, config.watchers.size(), seed));
        ElectedCluster test(config, seed);
        test.start_job(host);
        strike(test, host);
        test.stall_etcd(700ms);
        test.expect_work_to_go_on();
      }
    }
  }
}

TEST(WatcherRole, AHostThatLosesPowerFreezesNoJobOnTheOthers) {
  strike_each_host([](ElectedCluster& test, std::size_t host) {
    test.cluster.watchers[host].power_off();
    test.cluster.nodes[host].power_off();
  });
}

TEST(WatcherRole, AHostThatStallsFreezesNoJobOnTheOthers) {
  strike_each_host([](ElectedCluster& test, std::size_t host) {
    test.cluster.nodes[host].process()->stall();
    sim::Process* watcher = test.cluster.watchers[host].process();
    watcher->stall();
    test.world.after(test.world.up_to(3s), [watcher] { watcher->resume(); });
  });
}

TEST(WatcherRole, AHostThatIsCutOffFreezesNoJobOnTheOthers) {
  strike_each_host([](ElectedCluster& test, std::size_t host) {
    test.cut_between(parts_of_host(host), test.cluster.all_but(parts_of_host(host)));
  });
}

TEST(WatcherRole, APulledCableOfARingFreezesNothing) {
  for (const Config& config : {with_own_etcd(), with_sites_etcd(3)}) {
    for (std::uint64_t seed = 1; seed <= 6; ++seed) {
      for (std::size_t host = 0; host < 3; ++host) {
        SCOPED_TRACE(fmt::format("the cable after host {}, seed {}", host + 1, seed));
        ElectedCluster test(config, seed);
        test.start_job();
        test.cut_between(parts_of_host(host), parts_of_host((host + 1) % 3));
        test.stall_etcd(700ms);
        test.expect_work_to_go_on();
        EXPECT_EQ(test.leading_host(), (host + 2) % 3) << "only that host hears every node";
      }
    }
  }
}

// TCP carries up to two more heartbeats after its acknowledgements stop, and RDMA may carry more.
TEST(WatcherRole, ACableThatFailsOneWayFreezesNothing) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    for (const bool leader_is_deaf : {true, false}) {
      SCOPED_TRACE(fmt::format("seed {}, {} the leader", seed, leader_is_deaf ? "to" : "from"));
      ElectedCluster test(with_own_etcd(), seed);
      test.start_job();
      const std::size_t host = test.leading_host();
      sim::Parts from = parts_of_host(host);
      sim::Parts to = parts_of_host((host + 1) % 3);
      if (leader_is_deaf) std::swap(from, to);
      sim::cut(test.cluster.wires(from, to));
      test.expect_work_to_go_on();
      EXPECT_EQ(test.leading_host(), (host + 2) % 3);
    }
  }
}

TEST(WatcherRole, AJobOnTheLeadersHostRunsAgainWithinSixSeconds) {
  ElectedCluster test(with_own_etcd(), 1);
  test.start_job();
  const std::size_t host = test.leading_host();
  test.cluster.watchers[host].power_off();
  test.cluster.nodes[host].power_off();
  test.stall_etcd(700ms);
  test.world.run_for(3s);
  EXPECT_EQ(test.starts, 3) << "the dead node may still hold a grant";
  test.world.run_for(3s);
  EXPECT_EQ(test.starts, 6) << test.log;
}

TEST(WatcherRole, DisksThatStallEverywhereFreezeNothing) {
  ElectedCluster test(with_own_etcd(), 1);
  test.start_job();
  const std::uint64_t term = test.cluster.etcd.record().term();
  test.stall_etcd(20s);
  test.submit(1);
  test.world.run_for(21s);
  test.expect_work_to_go_on();
  EXPECT_EQ(test.cluster.etcd.record().term(), term);
}

TEST(WatcherRole, TwoWatchersThatCannotReachEachOtherDoNotTakeTurns) {
  for (const Config& config : {with_own_etcd(), with_sites_etcd(3), with_sites_etcd(2)}) {
    ElectedCluster test(config, 1);
    test.start_job();
    const std::uint64_t term = test.cluster.etcd.record().term();
    const std::size_t standby = (test.leading_host() + 1) % config.watchers.size();
    test.cut_between({test.cluster.leader()->name()}, {test.cluster.watchers[standby].name()});
    test.world.run_for(20s);
    test.expect_work_to_go_on();
    EXPECT_EQ(test.cluster.etcd.record().term(), term) << test.log;
  }
}

TEST(WatcherRole, AStoreThatBlocksEachNewLeaderForSeveralTimeoutsStillGetsOne) {
  for (const Config& config : {with_own_etcd(), with_sites_etcd(3)}) {
    ElectedCluster test(config, 1);
    test.start_job();
    for (sim::WatchHost& watcher : test.cluster.watchers) watcher.takeover_cost = 6s;
    sim::WatchHost& first = *test.cluster.leader();
    first.crash();
    first.start();
    test.world.run_for(25s);
    const std::uint64_t term = test.cluster.etcd.record().term();
    test.frozen.clear();
    test.expect_work_to_go_on();
    EXPECT_EQ(test.cluster.etcd.record().term(), term) << test.log;
    EXPECT_EQ(test.cluster.etcd.record().false_starts(), 0) << "the next takeover is as quick as ever";
  }
}

TEST(WatcherRole, TheIntentToFenceIsStoredFirstAndBindsTheSuccessor) {
  Config config = with_own_etcd();
  config.watch.fence_command = {"fence", "{node}"};
  config.watch.command_timeout = 10s;
  ElectedCluster test(config, 1);
  test.start_job();
  test.stall_etcd(6s);
  test.cluster.nodes[0].power_off();
  test.world.run_for(5s);
  EXPECT_THAT(test.commands, IsEmpty());
  test.run_until([&] { return !test.commands.empty(); });
  EXPECT_THAT(test.commands, ElementsAre(Words{"fence", "n1"}));
  EXPECT_TRUE(test.is_stored_as_being_fenced("n1"));

  // The command may still cut the node's power, so the successor gives it all its time.
  test.cluster.leader()->power_off();
  test.cluster.nodes[0].power_on();
  test.world.run_for(10s);
  EXPECT_TRUE(test.is_stored_as_being_fenced("n1"));
  test.run_until([&] { return !test.is_stored_as_being_fenced("n1"); });
}

TEST(WatcherRole, EachEventAboutAWatcherComesOnce) {
  ElectedCluster test(with_sites_etcd(3), 1);
  test.start_job();
  sim::WatchHost& first = *test.cluster.leader();
  first.power_off();
  test.world.run_for(5s);
  sim::WatchHost& second = *test.cluster.leader();
  second.power_off();
  test.world.run_for(5s);
  first.start();
  test.world.run_for(5s);
  EXPECT_THAT(test.watcher_events(),
              ElementsAre("watcher.elected " + first.name(), "watcher.elected " + second.name(),
                          "watcher.lost " + first.name(), "watcher.elected " + test.cluster.leader()->name(),
                          "watcher.lost " + second.name(), "watcher.up " + first.name()));
}

TEST(WatcherRole, AShutdownEndsEveryWatcherWithoutATakeover) {
  ElectedCluster test(with_own_etcd(), 1);
  test.start_job();
  for (sim::NodeHost& node : test.cluster.nodes) node.restarts_daemon = false;
  const std::uint64_t term = test.cluster.etcd.record().term();
  pb::Request request;
  request.mutable_stop_cluster()->set_confirmed(true);
  test.cluster.user.ask(request);
  test.run_until([&] { return test.exits == 3; });
  EXPECT_EQ(test.cluster.etcd.record().term(), term);
}

}  // namespace
}  // namespace sc::test
