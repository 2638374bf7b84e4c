// Tests the link monitor and the link gate, on a veth cable between n1 and n2 that carries no traffic to the
// watcher.
#include <sys/stat.h>

#include <algorithm>

#include "libbase/time/clock.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

constexpr Duration kStableFor = 2s;

bool is_stable(const PortStatus& port) { return port.stable; }

auto has_state(const std::string& state) {
  return [state](const PortStatus& port) { return port.state == state; };
}

class Links : public ClusterTest {
 protected:
  // Makes the hosts and the cable, and starts no daemon.
  void wire(ClusterPlan plan) {
    plan.stable_for = format_duration(kStableFor);
    plan.node["n1"] = plan.node["n2"] = {R"(links = ["fabric0"])"};
    plan.start = false;
    cluster_.emplace(std::move(plan));
    add_cable();
  }

  void start(ClusterPlan plan = {.nodes = 2, .timeout = "3s", .links_deadline = "2m"}) {
    wire(std::move(plan));
    cluster().start_all();
    for (const char* node : {"n1", "n2"}) cluster().await_port(node, "fabric0", is_stable);
  }

  Cluster& cluster() { return *cluster_; }
  void add_cable() { cluster().host("n1").add_cable(cluster().host("n2"), "fabric0"); }

  void pull() {
    cluster().host("n1").ip("link set fabric0 down");
    for (const char* node : {"n1", "n2"}) cluster().await_port(node, "fabric0", has_state("down"));
  }

  // Plugs the cable in, and returns a time just before the link came back.
  TimePoint plug() {
    const TimePoint before = boot_now();
    cluster().host("n1").ip("link set fabric0 up");
    return before;
  }

  // Flaps the cable until the file "settle" exists, and leaves it up.
  Process start_flapping() {
    install_script("flap", R"(for round in $(seq 600); do
  if [ -e settle ]; then last=yes; fi
  ip link set fabric0 down; ip link set fabric0 up
  if [ "$last" ]; then break; fi
  sleep 0.2
done)");
    Process flapping = cluster().spawn("n1", "flap");
    for (const char* node : {"n1", "n2"}) cluster().await_port(node, "fabric0", std::not_fn(is_stable));
    return flapping;
  }

  // Ends the flapping, and returns a time before the last flap.
  static TimePoint settle(Process& flapping) {
    const TimePoint before = boot_now();
    touch("settle");
    flapping.wait();
    return before;
  }

  void await_reason(int job, std::string_view part) {
    await(fmt::format("job {} to wait for {}", job, part), [&] {
      const JobStatus status = cluster().job(job);
      return status.state == "queued" && contains(status.reason, part);
    });
  }

 private:
  std::optional<Cluster> cluster_;
};

TEST_F(Links, AQuietLinkPasses) {
  start();
  EXPECT_THAT(cluster().run("-N 2", "uname -n"), prints_lines({"n1", "n2"}));
  const NodeStatus node = cluster().node("n1");
  ASSERT_THAT(node.ports, SizeIs(1));
  EXPECT_EQ(node.ports[0].state, "active");
  EXPECT_EQ(node.ports[0].rdma_name, "");
  EXPECT_EQ(node.ports[0].far_end, "n2:fabric0");
  EXPECT_TRUE(node.ports[0].needed);
  EXPECT_THAT(types_of(cluster().events()), Each(Not(testing::StartsWith("link."))));
  EXPECT_THAT(cluster().daemon("n1").err(), Not(HasSubstr("fabric0")));
}

TEST_F(Links, ANewDaemonWatchesItsPortsBeforeTheyPass) {
  wire({.nodes = 2, .timeout = "3s", .links_deadline = "2m"});
  const TimePoint started = boot_now();
  cluster().start_all();
  const Journal journal;
  cluster().submit("-N 2", journal.script());
  EXPECT_GE(journal.await_writers(0, 2).front().time, started + kStableFor);
}

TEST_F(Links, ADownLinkIsNamedAtBothEndsAndHoldsAJobBack) {
  start();
  pull();
  EXPECT_THAT(cluster().await_event("link.down").message,
              AllOf(HasSubstr("n1:fabric0"), HasSubstr("n2:fabric0")));
  cluster().daemon("n2").await_err("port fabric0 went down");
  const Journal journal;
  await_reason(cluster().submit("-N 2", journal.script()), "fabric0");

  const TimePoint plugged = plug();
  EXPECT_GE(journal.await_writers(0, 2).front().time, plugged + kStableFor);
  EXPECT_THAT(cluster().await_event("link.up").message, HasSubstr("fabric0"));
  EXPECT_THAT(cluster().events("node.lost"), IsEmpty());
}

TEST_F(Links, AFlappingLinkHoldsARestartBackUntilItIsQuiet) {
  start();
  const Journal journal;
  const int job = cluster().submit("-N 2 --restart 1", journal.script());
  const Stamps first = journal.await_writers(0, 2);
  Process flapping = start_flapping();
  journal.await_progress(0, 2);

  kill(rank_process(first, 0), SIGKILL);
  await_reason(job, "fabric0");
  journal.await_silence(kStableFor + 1s);
  const TimePoint settled = settle(flapping);
  EXPECT_GE(journal.await_writers(1, 2).front().time, settled + kStableFor);
  EXPECT_EQ(cluster().job(job).restarts, 1);
}

TEST_F(Links, AFlapBetweenTwoSamplesIsSeen) {
  start({.nodes = 2, .timeout = "20s", .links_deadline = "2m"});
  Process& daemon = cluster().daemon("n2");
  daemon.signal(SIGSTOP);
  cluster().host("n1").ip("link set fabric0 down");
  plug();
  const TimePoint resumed = boot_now();
  daemon.signal(SIGCONT);
  daemon.await_err("port fabric0 flapped");
  EXPECT_THAT(daemon.err(), Not(HasSubstr("went down")));
  await("the watcher to hear of it",
        [&] { return std::ranges::count(cluster().events("link.unstable"), "n2", &Event::node) > 0; });

  const Journal journal;
  cluster().submit("-w n2", journal.script());
  EXPECT_GE(journal.await_writers(0, 1).front().time, resumed + kStableFor);
}

TEST_F(Links, AtTheDeadlineAJobKeepsItsPlaceAndTheNodeReturnsByItself) {
  start({.nodes = 2, .slots = 1, .timeout = "3s", .links_deadline = "4s"});
  Process flapping = start_flapping();
  const int first = cluster().submit("-N 2", "echo first >> order");
  const int second = cluster().submit("-N 2", "echo second >> order");
  EXPECT_THAT(cluster().await_node("n1", "unstable").reason, HasSubstr("fabric0"));
  EXPECT_THAT(cluster().await_event("link.unstable").message, HasSubstr("fabric0"));
  EXPECT_EQ(cluster().job(first).state, "queued");

  settle(flapping);
  cluster().await_all_up();
  cluster().await_job(second, "done");
  EXPECT_THAT(lines(contents("order")), ElementsAre("first", "first", "second", "second"));
  EXPECT_THAT(cluster().events("node.lost"), IsEmpty());
}

TEST_F(Links, AtTheDeadlineARestartGoesToTheSpares) {
  start({.nodes = 2, .spares = 2, .timeout = "3s", .links_deadline = "4s"});
  const Journal journal;
  const int job = cluster().submit("-N 2 --restart 1", journal.script());
  const Stamps first = journal.await_writers(0, 2);
  pull();
  kill(rank_process(first, 0), SIGKILL);
  journal.await_writers(1, 2);
  EXPECT_THAT(cluster().job(job).nodes, UnorderedElementsAre("n3", "n4"));
  EXPECT_THAT(cluster().await_node("n2", "unstable").reason, HasSubstr("fabric0"));

  const TimePoint plugged = plug();
  cluster().await_node("n2", "up");
  EXPECT_GE(boot_now(), plugged + kStableFor);
}

TEST_F(Links, NoLinkCheckSkipsTheGate) {
  start();
  pull();
  EXPECT_THAT(cluster().run("-N 2 --no-link-check", "uname -n"), prints_lines({"n1", "n2"}));
}

TEST_F(Links, AClusterRestartWaitsForStableLinks) {
  start();
  const Journal journal;
  cluster().submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  pull();
  Process restart = cluster().spawn("head", "score restart --yes");
  cluster().await_event("cluster.shutdown");
  journal.await_silence(kStableFor + 1s);
  EXPECT_THAT(cluster().events("cluster.restarted"), IsEmpty());

  const TimePoint plugged = plug();
  EXPECT_THAT(restart.wait(), exits(0));
  EXPECT_GE(journal.await_writers(1, 2).front().time, plugged + kStableFor);
}

TEST_F(Links, AClusterRestartEndsAtTheDeadlineWithEveryDaemonUp) {
  start({.nodes = 3, .timeout = "3s", .links_deadline = "4s"});
  const Process flapping = start_flapping();
  cluster().score("restart --yes");
  cluster().await_event("cluster.restarted");
  EXPECT_THAT(cluster().await_node("n1", "unstable").reason, HasSubstr("fabric0"));
  EXPECT_THAT(cluster().run("-N 1", "uname -n"), prints("n3\n"));
  for (const char* name : {"scwatch", "n1", "n2"}) EXPECT_TRUE(cluster().daemon(name).running()) << name;
}

TEST_F(Links, ALinkThatIsDeletedAndMadeAgainIsTheSamePort) {
  start();
  cluster().host("n1").ip("link delete fabric0");
  cluster().await_port("n2", "fabric0", has_state("missing"));
  const int job = cluster().submit("-N 2", "true");
  await_reason(job, "fabric0");

  add_cable();
  cluster().await_job(job, "done");
  const NodeStatus node = cluster().node("n2");
  ASSERT_THAT(node.ports, SizeIs(1));
  EXPECT_EQ(node.ports[0].far_end, "n1:fabric0");
}

TEST_F(Links, ANamedPortThatDoesNotExistHoldsAJobBack) {
  wire({.nodes = 3, .timeout = "3s", .links_deadline = "2m", .node = {{"n3", {R"(links = ["mlx5_99:1"])"}}}});
  cluster().start_all();
  cluster().await_port("n3", "mlx5_99:1", has_state("missing"));
  await_reason(cluster().submit("-w n3", "true"), "mlx5_99:1");
}

TEST_F(Links, ChangesAreStillSeenAfterNetlinkOverflows) {
  start({.nodes = 2, .timeout = "20s"});
  std::string batch;
  for (int round = 0; round < 2000; ++round) batch += fmt::format("link set lo mtu {}\n", 2000 + round);
  write_file("batch", batch);
  cluster().daemon("n1").signal(SIGSTOP);
  cluster().host("n1").ip("-batch batch");
  cluster().daemon("n1").signal(SIGCONT);
  pull();
  EXPECT_THAT(cluster().daemon("n1").err(), Not(HasSubstr("netlink")));
}

TEST_F(Links, ASysfsThatHangsStopsNoHeartbeatAndPassesNoPort) {
  wire({.nodes = 2, .links_deadline = "2m"});
  // Opening a FIFO blocks, just as reading sysfs does when a driver is stuck.
  std::filesystem::create_directories("stuck/fabric0");
  check_call(mkfifo("stuck/fabric0/ifindex", 0600), "make a FIFO");
  must_run(cluster().host("n1").command(words("mount --bind stuck /sys/class/net")));
  cluster().start_all();
  const int job = cluster().submit("-w n1", "true");
  cluster().daemon("n1").await_err("none counts as stable");
  await_reason(job, "fabric0");
  EXPECT_EQ(cluster().node("n1").port("fabric0").state, "unknown");
  EXPECT_THAT(cluster().events("node.lost"), IsEmpty());
  cluster().daemon("n1").signal(SIGTERM);
  EXPECT_THAT(cluster().daemon("n1").wait(), exits(0));
}

}  // namespace
}  // namespace sc::test
