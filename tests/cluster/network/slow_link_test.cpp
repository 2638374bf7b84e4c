// Tests large messages on a slow link, whose queue is long enough to hold them for several timeouts.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class SlowLink : public ClusterTest {
 protected:
  static void limit_uplink(const Cluster& cluster, const std::string& host, std::string_view rate) {
    must_run(cluster.host(host).command(
        words(fmt::format("tc qdisc add dev eth0 root tbf rate {} burst 32kb limit 64mb", rate))));
  }

  // Returns a command prefix that makes the environment nearly as large as the kernel allows: 128 KiB for one
  // variable, and 2 MiB for all.
  static Words with_largest_environment() {
    Words command{"env"};
    for (int index = 0; index < 19; ++index)
      command.push_back(fmt::format("LARGE{}={}", index, std::string(100'000, 'x')));
    return command;
  }

  static void expect_no_disturbance(Cluster& cluster) {
    EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
    for (const auto& name : cluster.nodes()) EXPECT_THAT(cluster.daemon(name).err(), Not(HasSubstr("frozen")));
  }

  static void launch_beside_another_job(int nodes, std::string_view rate) {
    Cluster cluster({.nodes = nodes, .timeout = "3s", .node = absent_spare()});
    const int other = cluster.submit(fmt::format("-N {} --restart 1", nodes), "touch up-$RANK; gate never");
    for (int rank = 0; rank < nodes; ++rank) await_file(fmt::format("up-{}", rank));
    limit_uplink(cluster, "head", rate);

    const Words large = words(fmt::format("score run -N {}", nodes)) + shell_job("echo ${#LARGE0}");
    EXPECT_THAT(Process(cluster.host("head").command(with_largest_environment() + large)).wait(2min),
                prints_lines(Words(static_cast<std::size_t>(nodes), "100000")));
    expect_no_disturbance(cluster);
    EXPECT_EQ(cluster.job(other).restarts, 0);
  }
};

TEST_F(SlowLink, ALargeEnvironmentArrivesAndFreezesNoOtherJob) { launch_beside_another_job(3, "4mbit"); }
TEST_F(SlowLink, SoItDoesOnManyNodes) { launch_beside_another_job(24, "100mbit"); }

TEST_F(SlowLink, OutputDelaysNoHeartbeatOfItsNode) {
  Cluster cluster({.nodes = 1, .node = absent_spare()});
  limit_uplink(cluster, "n1", "4mbit");
  const Outcome outcome = cluster.run("-N 1 --restart 1", "seq 150000");
  EXPECT_EQ(outcome.code, 0);
  EXPECT_TRUE(outcome.out == sequence(150000));
  expect_no_disturbance(cluster);
}

}  // namespace
}  // namespace sc::test
