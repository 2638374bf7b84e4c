// Tests the RDMA transport on real verbs. It runs the conformance suite, and the cases in which a device or a
// host goes away.
#include <algorithm>
#include <csignal>

#include "tests/cluster/harness/workspace.hpp"
#include "tests/lab/fixture.hpp"

namespace sc::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class RingTransport : public RingTest {
 protected:
  // Writes a config with the watcher on spark1, and spark2 as the only node.
  void configure(std::string_view transport) const {
    write_file("cluster.toml", fmt::format(R"([cluster]
key_file = "cluster.key"
state_dir = "/run/local/state"
transport = "{}"

[watch]
address = "{}"
timeout = "5s"

[[node]]
name = "spark2"
address = "{}"
)",
                                           transport, near.address, far.address));
    must_run(words("score keygen cluster.key"));
  }

  static void remove_devices(const Guest& guest) {
    for (const auto& interface : interfaces_of(guest.name())) {
      guest.must_run("rdma link delete " + interface.rdma_device);
    }
  }

  static void add_device(const Guest& guest, const Interface& interface) {
    guest.must_run(fmt::format("rdma link add {} type rxe netdev {}", interface.rdma_device, interface.name));
  }

  const Interface near = interfaces_towards("spark1", "spark2").front();
  const Interface far = far_end_of(near);
};

TEST_F(RingTransport, TheConformanceSuitePassesOverRdma) {
  const GuestProcess serving = spark2.start("exec transport_conformance serve rdma " + far.address);
  serving.await_out("serving on port");
  const Outcome tested = spark1.run("exec transport_conformance test rdma " + far.address, 10min);
  // An Outcome prints only the start of its output, which may not reach the test that failed.
  EXPECT_EQ(tested.code, 0) << tested.out << tested.err << serving.err();
}

TEST_F(RingTransport, RdmaAloneSaysThatThereIsNoDevice) {
  configure("rdma");
  remove_devices(spark1);
  const Outcome watcher = spark1.run("exec scwatch");
  EXPECT_EQ(watcher.code, 1);
  EXPECT_THAT(watcher.err, HasSubstr("this host has no RDMA device"));
}

TEST_F(RingTransport, AutoIsSilentWithoutDevicesAndTakesUpThoseThatComeLater) {
  configure("auto");
  remove_devices(spark1);
  remove_devices(spark2);
  const GuestProcess watcher = spark1.start("exec scwatch 2>&1");
  const GuestProcess node = spark2.start("exec scored 2>&1");
  watcher.await_out("spark2 is up");
  EXPECT_THAT(watcher.out() + node.out(), Not(HasSubstr("RDMA")));
  add_device(spark1, near);
  add_device(spark2, far);
  node.await_out(fmt::format("connected to the watcher at {}:9990 over RDMA", near.address));
}

TEST_F(RingTransport, AListenerOutlivesItsDeviceAndAReloadClosesItsConnections) {
  configure("rdma");
  const GuestProcess watcher = spark1.start("exec scwatch 2>&1");
  const GuestProcess node = spark2.start("exec scored 2>&1");
  const auto await_connections = [&](std::ptrdiff_t count) {
    const auto is_connection = [](std::string_view line) { return contains(line, "connected to the watcher"); };
    await(
        "scored to connect",
        [&] { return std::ranges::count_if(split(node.out(), '\n'), is_connection) >= count; }, kGuestDeadline);
  };
  await_connections(1);
  watcher.signal(SIGHUP);
  node.await_out("the other end closed the connection");
  await_connections(2);
  spark1.must_run("rdma link delete " + near.rdma_device);
  add_device(spark1, near);
  await_connections(3);
}

TEST_F(RingTransport, AListenerThatWasStalledSaysThatItsCallerGaveUp) {
  configure("rdma");
  const GuestProcess watcher = spark1.start("exec scwatch 2>&1");
  spark1.must_run("until score status; do sleep 1; done");
  watcher.signal(SIGSTOP);
  const GuestProcess node = spark2.start("exec scored 2>&1");
  node.await_out("no answer within");
  // By the time that spark2 has sent a second connection request, it has withdrawn the first.
  spark1.must_run("until [ $(rdma resource show cm_id | grep -c 'dst-addr " + far.address +
                  "') -ge 2 ]; do sleep 1; done");
  watcher.signal(SIGCONT);
  watcher.await_out("spark2 is up");
  EXPECT_THAT(watcher.out(), HasSubstr(fmt::format("refused {} over RDMA: it gave up waiting", far.address)));
}

TEST_F(RingTransport, TheKeepaliveFindsAVanishedHostOnAnIdleConnection) {
  configure("rdma");
  const GuestProcess watcher = spark1.start("exec scwatch 2>&1");
  spark1.must_run("until score drain spark2 --reason idle; do sleep 1; done");
  spark2.start("exec score events --follow").await_out("idle");
  spark2.pause();
  watcher.await_out(fmt::format("dropped admin at {}: its host stopped acknowledging", far.address));
}

}  // namespace
}  // namespace sc::test
