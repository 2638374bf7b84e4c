// Tests the harness itself, since the other tests prove nothing unless its faults are real.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Harness : public ClusterTest {};

constexpr const char* kBootId = "/proc/sys/kernel/random/boot_id";

TEST_F(Harness, AHostHasItsOwnNameAndNoRouteOut) {
  make_network({"a"});
  const Host host("a", 0);
  EXPECT_THAT(run(host.command({"uname", "-n"})), prints("a\n"));
  EXPECT_THAT(lines(must_run(host.command({"ip", "route"}))),
              ElementsAre(HasSubstr("172.17.0.0/16 dev docker0"), HasSubstr("192.0.2.0/24 dev br0")));
  EXPECT_THAT(run({"ip", "route"}), prints(""));
}

TEST_F(Harness, ACutHoldsTrafficUntilItIsMended) {
  make_network({"a", "b"});
  const Host near("a", 0);
  Host far("b", 1);
  const Fd listener = far.listen(7000);
  ASSERT_TRUE(near.connect(far, 7000));

  far.cut_off();
  EXPECT_THAT(run(near.command({"timeout", "0.3", "bash", "-c", ": > /dev/tcp/b/7000"})), exits(124));
  far.reconnect();
  EXPECT_TRUE(near.connect(far, 7000));
}

TEST_F(Harness, APowerCycleKillsEverythingAndChangesTheBootId) {
  make_network({"a"});
  Host host("a", 0);
  const std::string boot_id = must_run(host.command({"cat", kBootId}));
  must_run(host.command(words("setsid --fork sleep 600")));
  ASSERT_THAT(host.processes(), SizeIs(1));

  host.power_off();
  EXPECT_THAT(started_processes(), IsEmpty());
  host.power_on();
  EXPECT_THAT(run(host.command({"cat", kBootId})), prints(Not(boot_id)));
}

TEST_F(Harness, TheJournalShowsAnOldAttemptThatWritesOn) {
  const Journal journal;
  const Process old(words("env SCORE_RESTART_COUNT=0 SCORE_RANK=0 scribe journal --daemonize"));
  journal.await_writers(0, 2);
  EXPECT_THAT(journal.overlaps(), IsEmpty());

  const Process next(words("env SCORE_RESTART_COUNT=1 SCORE_RANK=0 scribe journal"));
  journal.await_writers(1, 1);
  journal.await_progress(0, 2);
  EXPECT_THAT(journal.overlaps(), Not(IsEmpty()));
}

}  // namespace
}  // namespace sc::test
