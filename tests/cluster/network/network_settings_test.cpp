// Tests the variables by which a job's ranks find each other, and `score run --dry-run`.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class NetworkSettings : public ClusterTest {
 protected:
  static Outcome run_with(Cluster& cluster, const std::string& variables, const Words& arguments) {
    return Process(cluster.host("head").command(words("env " + variables + " score run") + arguments)).wait();
  }
};

TEST_F(NetworkSettings, NameTheSharedNetworkUnlessTheUserHasChosen) {
  Cluster cluster;
  const Words job = words("-N 2") + shell_job(
                                        "echo $MASTER_ADDR $GLOO_SOCKET_IFNAME $NCCL_SOCKET_IFNAME "
                                        "${NCCL_IB_GID_INDEX-unset}");
  EXPECT_THAT(run_with(cluster, "NCCL_IB_GID_INDEX=", job),
              prints_lines({"192.0.2.2 br0 =br0 unset", "192.0.2.2 br0 =br0 unset"}));
  EXPECT_THAT(run_with(cluster, "MASTER_ADDR=mine GLOO_SOCKET_IFNAME=ib0 NCCL_IB_GID_INDEX=3", job),
              prints_lines({"mine ib0 =br0 3", "mine ib0 =br0 3"}));
}

TEST_F(NetworkSettings, AreThereOnTheWatchersOwnHostFromTheFirstLaunch) {
  const Cluster cluster({.nodes = 2, .start = false});
  const Words job = words("env -u SCORE_CONFIG score run --remote-shell on-host -H n1,n2 --no-link-check") +
                    shell_job("echo $MASTER_ADDR $GLOO_SOCKET_IFNAME $OMPI_MCA_btl_tcp_if_include");
  for (int launch = 0; launch < 5; ++launch)
    EXPECT_THAT(run(cluster.host("n1").command(job)), prints_lines(Words(2, "192.0.2.2 br0 br0")));
}

TEST_F(NetworkSettings, AJobStartedFromAJobGetsItsOwn) {
  const Cluster cluster;
  EXPECT_THAT(cluster.run("-w n1", "score run -w n2 -- printenv MASTER_ADDR"), prints_lines({"n2"}));
}

TEST_F(NetworkSettings, ADryRunPrintsThemAndStartsNothing) {
  Cluster cluster;
  const Outcome outcome = run_with(cluster, "GLOO_SOCKET_IFNAME=ib0", words("-N 2 -n 3 --dry-run touch ran"));
  EXPECT_EQ(outcome.code, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("n1: ranks 0-1\n"));
  EXPECT_THAT(outcome.out,
              HasSubstr("n2: rank 2\n  GLOO_SOCKET_IFNAME=ib0  # yours\n  MASTER_ADDR=192.0.2.2\n"));
  EXPECT_THAT(cluster.status().jobs, IsEmpty());

  cluster.score("drain n3 --reason fans");
  EXPECT_THAT(cluster.score("run -N 3 --dry-run true").out, HasSubstr("the job would wait"));
  EXPECT_EQ(cluster.score("run -N 9 --dry-run true").code, 125);
  EXPECT_THAT(cluster.score("run --local 2 --dry-run true").out, HasSubstr("n2: rank 1\n"));
}

}  // namespace
}  // namespace sc::test
