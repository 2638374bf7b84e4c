// Tests reloads that fail, and how `score shutdown` ends.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Reload : public ClusterTest {
 protected:
  // Makes the daemons run from files that a test can replace, as a package upgrade would.
  static void install_daemons() {
    for (const char* program : {"scored", "scwatch", "scbcast"})
      std::filesystem::copy_file(sandbox().scratch / "bin" / program, Path("bin") / program);
  }

  static void expect_job_to_finish(Cluster& cluster, Process& job) {
    touch("go");
    EXPECT_THAT(job.wait(), prints("before\nafter\n"));
    cluster.subscribe().await_out("n1");
  }
};

TEST_F(Reload, ANewPortThatIsInUseChangesNothing) {
  Cluster cluster({.nodes = 1, .timeout = "3s"});
  cluster.start_broadcast();
  Process job = cluster.start_run("-N 1 --restart 1", "echo before; gate go; echo after");
  job.await_out("before");
  const Fd head_port = cluster.host("head").listen(7000);
  const Fd node_port = cluster.host("n1").listen(7000);
  edit_file("cluster.toml", "head:9990", "head:7000");
  edit_file("cluster.toml", R"(address = "n1")", R"(address = "n1:7000")");
  edit_file("cluster.toml", "[links]", "[bcast]\nhttp = \"127.0.0.1:7000\"\n[links]");
  for (const char* name : {"n1", "scwatch", "scbcast"}) {
    cluster.daemon(name).signal(SIGHUP);
    cluster.daemon(name).await_err("port 7000 is already in use");
  }
  expect_job_to_finish(cluster, job);
}

TEST_F(Reload, AConfigAndAKeyThatAreEmptiedJustAfterTheCheckChangeNothing) {
  install_daemons();
  Cluster cluster({.nodes = 1, .timeout = "3s"});
  cluster.start_broadcast();
  Process job = cluster.start_run("-N 1 --restart 1", "echo before; gate go; echo after");
  job.await_out("before");
  const std::string config = contents("cluster.toml");
  const std::string key = contents("cluster.key");
  for (const auto& [name, program] :
       {std::pair{"n1", "scored"}, {"scwatch", "scwatch"}, {"scbcast", "scbcast"}}) {
    // This script empties the config and the key after the old process has checked them, and before the new
    // program starts.
    std::filesystem::remove(Path("bin") / program);
    install_script(program, fmt::format(R"(: > cluster.toml; : > cluster.key; exec {} "$@")",
                                        (sandbox().scratch / "bin" / program).native()));
    cluster.daemon(name).signal(SIGHUP);
    cluster.daemon(name).await_err("the reload failed, so carrying on with the config from before: ");
    write_file("cluster.toml", config);
    write_file("cluster.key", key);
  }
  await("scbcast to listen",
        [&] { return static_cast<bool>(cluster.host("head").connect(cluster.host("head"), 9904)); });
  expect_job_to_finish(cluster, job);
}

using Shutdown = ClusterTest;

TEST_F(Shutdown, ReturnsOnlyWhenEveryPortIsFree) {
  Cluster cluster;
  cluster.start_broadcast();
  cluster.subscribe().await_out("n1");
  ASSERT_THAT(cluster.score("shutdown"), exits(0));
  const Host& head = cluster.host("head");
  EXPECT_FALSE(head.connect(head, 9990));
  EXPECT_FALSE(head.connect(head, 9904));
  for (const auto& name : cluster.nodes()) EXPECT_FALSE(head.connect(cluster.host(name), 9901)) << name;
}

}  // namespace
}  // namespace sc::test
