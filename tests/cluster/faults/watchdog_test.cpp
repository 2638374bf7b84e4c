// Tests watchdog_device, with a plain file as the device. A real device is disarmed by writing 'V' and then
// closing it.
#include <algorithm>
#include <thread>

#include "libbase/config/config.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Watchdog : public ClusterTest {
 protected:
  static ClusterPlan plan(bool start = true) {
    touch("dog");
    return {.nodes = 1, .timeout = "3s", .node = {{"n1", {R"(watchdog_device = "dog")"}}}, .start = start};
  }

  static bool is_disarmed() { return contents("dog").ends_with('V'); }
  static std::ptrdiff_t disarms() { return std::ranges::count(contents("dog"), 'V'); }

  static void await_feeding() {
    const std::size_t before = contents("dog").size();
    await("the watchdog to be fed", [&] { return contents("dog").size() >= before + 2 && !is_disarmed(); });
  }
};

TEST_F(Watchdog, IsFedUntilACleanStopDisarmsIt) {
  Cluster cluster(plan());
  await_feeding();
  cluster.daemon("n1").await_err("armed the watchdog");
  cluster.daemon("n1").signal(SIGTERM);
  EXPECT_THAT(cluster.daemon("n1").wait(), exits(0));
  EXPECT_TRUE(is_disarmed());
}

TEST_F(Watchdog, IsFedWithoutAWatcher) {
  Cluster cluster(plan(false));
  cluster.start_daemon("n1");
  await_feeding();
}

TEST_F(Watchdog, IsFedWhileTheRanksTakeTheirGrace) {
  Cluster cluster(plan());
  cluster.submit("-N 1 --stop-grace 1m", "trap '' TERM; touch ready; gate go");
  await_file("ready");
  cluster.daemon("n1").signal(SIGTERM);
  cluster.daemon("n1").await_err("stopping");
  await_feeding();
  touch("go");
  EXPECT_THAT(cluster.daemon("n1").wait(), exits(0));
  EXPECT_TRUE(is_disarmed());
}

TEST_F(Watchdog, StarvesWhileTheDaemonIsHung) {
  Cluster cluster(plan());
  await_feeding();
  cluster.daemon("n1").signal(SIGSTOP);
  cluster.await_node("n1", "lost");
  const std::string food = contents("dog");
  std::this_thread::sleep_for(1s);
  EXPECT_EQ(contents("dog"), food);
  EXPECT_EQ(disarms(), 0);
  cluster.daemon("n1").signal(SIGCONT);
  await_feeding();
}

TEST_F(Watchdog, StaysArmedAfterAKillAndIsFedByTheNextDaemon) {
  Cluster cluster(plan());
  await_feeding();
  cluster.daemon("n1").kill();
  EXPECT_EQ(disarms(), 0);
  cluster.start_daemon("n1");
  await_feeding();
}

TEST_F(Watchdog, IsHandedOverInAReloadAndAClusterRestart) {
  Cluster cluster(plan());
  cluster.daemon("n1").signal(SIGHUP);
  await("the reload", [] { return disarms() == 1; });
  await_feeding();
  EXPECT_THAT(cluster.score("restart --yes"), exits(0));
  await_feeding();
  EXPECT_EQ(disarms(), 2);
}

TEST_F(Watchdog, IsLeftDisarmedByAReloadThatDropsIt) {
  Cluster cluster(plan());
  edit_file("cluster.toml", "slots = 2", "slots = 5");
  edit_file("cluster.toml", "watchdog_device", "#watchdog_device");
  for (const char* name : {"n1", "scwatch"}) cluster.daemon(name).signal(SIGHUP);
  await("the reload", is_disarmed);
  EXPECT_THAT(cluster.run("-n 5 -w n1", "true"), exits(0));
  EXPECT_TRUE(is_disarmed());
}

TEST_F(Watchdog, IsArmedAgainIfTheNewProgramCannotRun) {
  std::filesystem::copy_file(sandbox().scratch / "bin/scored", "bin/scored");
  Cluster cluster(plan());
  std::filesystem::remove("bin/scored");
  cluster.daemon("n1").signal(SIGHUP);
  cluster.daemon("n1").await_err("carrying on");
  await_feeding();
}

TEST_F(Watchdog, ADeviceThatCannotBeOpenedIsAnError) {
  Cluster cluster(plan());
  edit_file("cluster.toml", R"("dog")", R"("no-dog")");
  cluster.daemon("n1").signal(SIGHUP);
  cluster.daemon("n1").await_err("not reloading: node.watchdog_device");
  await_feeding();

  cluster.daemon("n1").kill();
  EXPECT_THAT(cluster.spawn("n1", "scored").wait(),
              exits(1, AllOf(HasSubstr("watchdog_device"), HasSubstr("no-dog"))));
  EXPECT_FALSE(std::filesystem::exists("no-dog"));
}

TEST_F(Watchdog, AStartThatFailsDoesNotArmIt) {
  Cluster cluster(plan(false));
  const Fd squatter = cluster.host("n1").listen(kNodePort);
  EXPECT_THAT(cluster.spawn("n1", "scored").wait(), exits(1));
  EXPECT_EQ(contents("dog"), "");
}

}  // namespace
}  // namespace sc::test
