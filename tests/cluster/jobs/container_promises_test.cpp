// Tests that no container outlives its attempt, with scored running as root and as an unprivileged user.
#include "tests/cluster/jobs/container_fixture.hpp"

namespace sc::test {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest asks for it
class ContainerPromises : public Container, public testing::WithParamInterface<bool> {};

TEST_P(ContainerPromises, ACutOffNodesContainerStopsBeforeTheNextAttemptAndACancelLeavesNone) {
  start({.nodes = 1, .spares = 1, .plain_user = GetParam()});
  const int job = submit_writers("-N 1 --restart 1");
  journal().await_writers(0, 2);

  docker("n1").daemon().signal(SIGSTOP);
  cluster().host("n1").cut_off();
  journal().await_progress(1, 2, 300ms);
  EXPECT_THAT(on("n1", "scentry"), SizeIs(1));
  docker("n1").daemon().signal(SIGCONT);
  cluster().host("n1").reconnect();
  await_no_container("n1");

  EXPECT_THAT(cluster().score("pause {}", job), exits(0));
  journal().await_silence(300ms);
  EXPECT_THAT(cluster().score("resume {}", job), exits(0));
  journal().await_progress(1, 2);
  EXPECT_THAT(cluster().score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster().score("wait {}", job), exits(130));
  EXPECT_THAT(on("n2", "scentry"), IsEmpty());
  EXPECT_THAT(docker("n2").containers(), IsEmpty());
  EXPECT_THAT(journal().overlaps(), IsEmpty());
}

TEST_P(ContainerPromises, HoldWithoutTheKeeperOrScored) {
  start({.nodes = 1, .node = absent_spare(), .plain_user = GetParam()});
  const int job = submit_writers("--restart 2");
  journal().await_writers(0, 2);

  // scored freezes the container for a keeper that is stuck, and kills it when that keeper dies.
  const pid_t keeper = on("n1", "sckeeper").at(0);
  kill(keeper, SIGSTOP);
  cluster().daemon("scwatch").signal(SIGSTOP);
  journal().await_silence();
  cluster().daemon("scwatch").signal(SIGCONT);
  kill(keeper, SIGKILL);
  journal().await_progress(1, 2, 100ms);
  EXPECT_THAT(docker("n1").containers(), SizeIs(1));

  // With the keeper, scored and dockerd all gone, the container ends by itself.
  docker("n1").daemon().kill();
  cluster().daemon("n1").kill();
  kill(on("n1", "sckeeper").at(0), SIGKILL);
  await("the container to end", [&] { return on("n1", "scentry").empty(); });
  journal().await_silence(100ms);
  EXPECT_THAT(journal().overlaps(), IsEmpty());
  EXPECT_THAT(cluster().score("cancel {}", job), exits(0));
}

std::string case_name(const testing::TestParamInfo<bool>& info) {
  return info.param ? "AsAPlainUser" : "AsRoot";
}

INSTANTIATE_TEST_SUITE_P(, ContainerPromises, testing::Bool(), case_name);

}  // namespace
}  // namespace sc::test
