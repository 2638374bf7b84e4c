// Tests that two attempts never run at once, however a node is lost, with cgroups and without.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Each of the three ranks writes to the journal, and so does its daemonized child.
constexpr std::size_t kWriters = 6;

struct Fault {
  std::string name;
  std::string cause;
  void (*inflict)(Cluster&);
  void (*mend)(Cluster&);
};

std::vector<Fault> faults() {
  return {
      {"CutOff", "unreachable", [](Cluster& cluster) { cluster.host("n2").cut_off(); },
       [](Cluster& cluster) { cluster.host("n2").reconnect(); }},
      {"DaemonStopped", "daemon_hung", [](Cluster& cluster) { cluster.daemon("n2").signal(SIGSTOP); },
       [](Cluster& cluster) { cluster.daemon("n2").signal(SIGCONT); }},
      {"DaemonKilled", "daemon_exited", [](Cluster& cluster) { cluster.daemon("n2").kill(); },
       [](Cluster& cluster) { cluster.start_daemon("n2"); }},
      {"PoweredOff", "unreachable", [](Cluster& cluster) { cluster.host("n2").power_off(); },
       [](Cluster& cluster) {
         cluster.host("n2").power_on();
         cluster.start_daemon("n2");
       }},
  };
}

class Overlap : public ClusterTest, public testing::WithParamInterface<std::tuple<Fault, bool>> {};

TEST_P(Overlap, TheOldAttemptNeverWritesOnceTheNewOneHas) {
  const auto& [fault, plain_user] = GetParam();
  Cluster cluster({.spares = 1, .plain_user = plain_user});
  const Journal journal;
  const int job = cluster.submit("-N 3 --restart 1 --stop-grace 100ms", journal.script("--daemonize"));
  const Stamps old_attempt = journal.await_writers(0, kWriters);

  fault.inflict(cluster);
  journal.await_writers(1, kWriters);
  journal.await_progress(1, kWriters, 300ms);
  const Status status = cluster.status();
  EXPECT_EQ(status.node("n2").state, "lost");
  EXPECT_EQ(status.node("n2").cause, fault.cause);
  EXPECT_EQ(cluster.await_event("node.lost").cause, fault.cause);
  EXPECT_THAT(cluster.await_event("job.restarted").message, HasSubstr("n2"));
  EXPECT_THAT(status.job(job).nodes, ElementsAre("n1", "n4", "n3"));
  EXPECT_EQ(status.job(job).restarts, 1);

  // The node's return is the second dangerous moment: it must kill its frozen ranks without thawing them.
  fault.mend(cluster);
  cluster.await_node("n2", "up");
  await("the old attempt to be gone", [&] { return living(old_attempt).empty(); });
  touch("finish");
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

std::string case_name(const testing::TestParamInfo<Overlap::ParamType>& info) {
  const auto& [fault, plain_user] = info.param;
  return fault.name + (plain_user ? "AsAPlainUser" : "WithCgroups");
}

INSTANTIATE_TEST_SUITE_P(, Overlap, testing::Combine(testing::ValuesIn(faults()), testing::Bool()), case_name);

}  // namespace
}  // namespace sc::test
