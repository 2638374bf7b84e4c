// Tests jobs, output and status on a ring with no fault.
#include <algorithm>
#include <set>

#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

class RingJobs : public RingTest {
 protected:
  // Returns the two ends of each TCP connection between guests, including those that closed in the last minute.
  std::set<std::string> tcp_between_guests() const {
    std::set<std::string> found;
    for (const auto& name : kSparks) {
      for (const auto& line : lines(ring.guest(name).must_run("exec ss -Htan"))) {
        const Words columns = words(line);
        const auto host = [&](std::size_t column) {
          return columns.at(column).substr(0, columns.at(column).rfind(':'));
        };
        if (contains(host(4), "192.168.") && !is_own(name, host(4)))
          found.insert(columns[3] + " " + columns[4]);
      }
    }
    return found;
  }

  static bool is_own(std::string_view guest, std::string_view host) {
    return std::ranges::any_of(interfaces_of(guest),
                               [&](const Interface& own) { return contains(host, own.address); });
  }
};

TEST_F(RingJobs, AJobRunsOverRdmaAloneAndScbcastFollowsFromAnotherGuest) {
  const auto from_earlier_tests = tcp_between_guests();
  SparkCluster cluster(ring);
  cluster.start_daemon("scbcast");
  const GuestProcess subscriber =
      spark2.start("until bash -c 'exec cat </dev/tcp/127.0.0.1/9904'; do sleep 0.3; done");
  subscriber.await_out("spark3");

  const GuestProcess job = cluster.start_run("-N 3 --label", "hostname; " + until_exists("finish"));
  for (const auto& name : kSparks) job.await_out(name);
  subscriber.await_out("job.started");
  EXPECT_THAT(tcp_between_guests(), testing::IsSubsetOf(from_earlier_tests));

  touch("finish");
  EXPECT_THAT(job.wait(), prints_lines({"0: spark1", "1: spark2", "2: spark3"}));
  subscriber.await_out("job.ended");
}

// The cleanup before each test kills the daemons' cgroup. Some kernels then kill a process that is later
// created in a subgroup of it.
TEST_F(RingJobs, RanksStartInTheirCgroupThoughTheDaemonsOwnWasOnceKilled) {
  SparkCluster cluster(ring);
  EXPECT_THAT(cluster.start_run("-N 1", "grep -c /commands/score- /proc/self/cgroup").wait(),
              prints_lines({"1"}));
}

TEST_F(RingJobs, StatusShowsEachPathAndEachPort) {
  const SparkCluster cluster(ring);
  const Status status = cluster.await_status("every round trip to be measured", [](const Status& now) {
    return std::ranges::all_of(now.nodes, [](const NodeStatus& node) {
      return std::ranges::all_of(node.paths, [](const PathStatus& path) { return path.rtt_ms > 0; });
    });
  });
  const std::string table = spark3.must_run("exec score status");
  for (const char* name : {"spark2", "spark3"}) {
    Words expected;
    for (const auto& own : interfaces_towards(name, "spark1")) {
      expected.push_back(fmt::format("rdma {} to {}:9990", own.rdma_device, far_end_of(own).address));
      EXPECT_THAT(table, HasSubstr(own.rdma_device));
    }
    Words shown;
    for (const auto& path : status.node(name).paths)
      shown.push_back(fmt::format("{} {} to {}", path.transport, path.device, path.address));
    EXPECT_THAT(shown, testing::UnorderedElementsAreArray(expected));
  }
  for (const auto& name : kSparks) {
    for (const auto& interface : interfaces_of(name)) {
      const PortStatus port = status.node(name).port(interface.name);
      EXPECT_EQ(port.rdma_name, interface.rdma_device + ":1");
      EXPECT_EQ(port.state, "active");
      EXPECT_EQ(port.far_end, far_end_of(interface).label());
      EXPECT_TRUE(port.needed) << interface.label();
    }
  }
}

TEST_F(RingJobs, AutoUsesBothKindsOfPath) {
  const SparkCluster cluster(ring, {.transport = "auto"});
  cluster.await_status("a TCP path beside each RDMA path", [](const Status& status) {
    return paths_up(status.node("spark2"), "tcp") == 2 && paths_up(status.node("spark3"), "tcp") == 2;
  });
  EXPECT_THAT(tcp_between_guests(), Not(IsEmpty()));
  EXPECT_THAT(cluster.start_run("-N 3", "hostname").wait(), prints_lines(kSparks));
}

TEST_F(RingJobs, AStalledReaderCostsNoHeartbeat) {
  const SparkCluster cluster(ring);
  constexpr std::size_t kChunk = 256 * kKiB;
  const std::string writer = fmt::format("until [ -e read ]; do yes {} | head -c {}; echo >>chunks; done",
                                         std::string(1023, 'x'), kChunk);
  const GuestProcess flood = spark1.start(fmt::format("score run -w spark2 {} | {{ {}; wc -c; }}",
                                                      shell_join(shell_job(writer)), until_exists("read")));
  const auto written = [] { return contents("chunks").size() * kChunk; };
  await("the writer to fill its spool", [&] { return written() >= kMiB; }, kGuestDeadline);

  // This job outlasts two timeouts, on a lease that only heartbeats renew.
  EXPECT_THAT(cluster.start_run("-N 2:3 --restart 1", "sleep 11; echo $SCORE_RESTART_COUNT").wait(),
              prints("0\n0\n0\n"));
  EXPECT_LT(written(), 8 * kMiB) << "the writer was not held back";

  touch("read");
  const Outcome counted = flood.wait();
  EXPECT_THAT(counted, prints(fmt::format("{}\n", written())));
  for (const char* type : {"node.lost", "link.down", "job.paused"})
    EXPECT_THAT(cluster.events(type), IsEmpty());
}

}  // namespace
}  // namespace sc::test
