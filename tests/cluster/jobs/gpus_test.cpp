// Tests how GPUs are found, handed out and watched, on a stand-in for NVIDIA's library.
#include "libbase/config/config.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/stand_in_gpus.hpp"

namespace sc::test {
namespace {

class Gpus : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    unsetenv("CUDA_VISIBLE_DEVICES");
    if (!IsSkipped()) require(has_stand_in_gpus(), kStandInNeeds);
  }

  static void await_shown(const Cluster& cluster, const std::string& pattern) {
    await(pattern, [&] { return testing::Value(cluster.score("status").out, ContainsRegex(pattern)); });
  }

  // A new node is up before its GPUs are first read. Until then, the watcher does not know that it has any.
  static void await_gpus_of_both(const Cluster& cluster) { await_shown(cluster, "n1:0 .*n2:0 "); }
};

TEST_F(Gpus, JobsGetDifferentOnesWithinWhatTheDaemonMayUse) {
  give_gpus({"n1"}, 4);
  setenv("CUDA_VISIBLE_DEVICES", "3,GPU-1,0", 1);
  Cluster cluster({.nodes = 1, .slots = 8});
  unsetenv("CUDA_VISIBLE_DEVICES");
  const char* script = "echo $LOCAL_RANK $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER; gate finish";
  Process first = cluster.start_run("-n 2 --gpus-per-rank 1", script);
  first.await_out("1 3,1 PCI_BUS_ID");
  cluster.start_run("--gpus-per-rank 1", script).await_out("0 0 PCI_BUS_ID");
  EXPECT_THAT(cluster.run("", "echo ${CUDA_VISIBLE_DEVICES-all}"), prints("all\n"));
  EXPECT_THAT(cluster.run("--gpus-per-rank 0", "echo \"[${CUDA_VISIBLE_DEVICES-all}]\""), prints("[]\n"));
  EXPECT_THAT(cluster.run("--gpus-per-rank 4", "true"),
              exits(125, HasSubstr("has 8 known slots and 3 GPUs in all")));

  Process waiting = cluster.start_run("--gpus-per-rank 2", script);
  await_shown(cluster, "it needs 1 slot and 2 GPUs on 1 node, and jobs 1 and 2 hold them");
  EXPECT_THAT(cluster.score("status").out,
              ContainsRegex("n1:3 +NVIDIA H100 +1 .*\nn1:1 +NVIDIA H100 +1 .*\nn1:0 +NVIDIA H100 +2 "));
  touch("finish");
  EXPECT_THAT(waiting.wait(), prints(ContainsRegex("^0 [013],[013] ")));
}

TEST_F(Gpus, TheConfigGivesACountWhereThereIsNoDriver) {
  Cluster cluster({.nodes = 1, .node = {{"n1", {"gpus = 2"}}}});
  EXPECT_THAT(cluster.run("--gpus-per-rank 2", "echo $CUDA_VISIBLE_DEVICES"), prints("0,1\n"));
  cluster.await_only_daemons();
}

TEST_F(Gpus, AFatalXidMovesTheJobAndStandsUntilAnUndrain) {
  give_gpus({"n1", "n2"}, 2);
  Cluster cluster({.nodes = 2});
  await_gpus_of_both(cluster);
  Process job = cluster.start_run("--gpus-per-rank 1 --restart 1", "echo on $SCORE_NODE; gate finish");
  job.await_out("on n1");
  const int bystander = cluster.submit("-w n1 --gpus-per-rank 1", "gate finish");
  cluster.await_job(bystander, "running");

  set_gpu_file("n1", "0.xid", "31");
  await_text("logs/n1", "GPU 0 reported Xid 31");
  EXPECT_EQ(cluster.node("n1").state, "up") << "that Xid is the application's own";
  set_gpu_file("n1", "0.xid", "79");
  job.await_out("on n2");
  EXPECT_THAT(cluster.score("why 1").out, HasSubstr("GPU 0 on n1 reported Xid 79: it has fallen off the bus"));
  EXPECT_THAT(cluster.score("why 1 --json").out,
              AllOf(HasSubstr(R"("kind":"gpu_failed","certain":true)"), HasSubstr(R"("gpu":"0")")));
  EXPECT_EQ(cluster.job(bystander).attempts, 1);
  EXPECT_EQ(cluster.job(bystander).state, "running");

  for (const char* daemon : {"n1", "scwatch"}) {
    cluster.daemon(daemon).kill();
    cluster.start_daemon(daemon);
  }
  set_gpu_file("n1", "1.use", "42");
  await_shown(cluster, "n1:1 .* 42%");
  EXPECT_THAT(cluster.await_node("n1", "unstable").reason, HasSubstr("score undrain n1"));
  EXPECT_THAT(cluster.score("undrain n1"), exits(0));
  EXPECT_EQ(cluster.node("n1").state, "up");
}

TEST_F(Gpus, OneThatFellOffTheBusIsTheCauseOfTheRankThatFailedAndGetsNoNextAttempt) {
  give_gpus({"n1", "n2"}, 1);
  Cluster cluster({.nodes = 2});
  await_gpus_of_both(cluster);
  EXPECT_THAT(cluster.run("-N 1 --restart 1",
                          "echo $SCORE_NODE; [ $SCORE_NODE = n2 ] || { touch gpus/n1/0.lost; exit 3; }"),
              prints("n1\nn2\n"));
  EXPECT_THAT(cluster.score("why 1").out, AllOf(HasSubstr("GPU 0 on n1 has fallen off the bus"),
                                                HasSubstr("rank 0 on n1 exited with status 3")));
  std::filesystem::remove("gpus/n1/0.lost");
  cluster.await_node("n1", "up");
}

TEST_F(Gpus, EccErrorsAMissingDeviceAndAHungCallMakeTheNodeUnstable) {
  give_gpus({"n1", "n2", "n3"}, 2);
  Cluster cluster({.watch = {R"(command_timeout = "3s")"}});
  await_shown(cluster, "n1:1 .*n2:1 .*n3:1 ");
  set_gpu_file("n1", "1.ecc", "2");
  set_gpu_file("n3", "hang");
  cluster.host("n2").power_off();
  set_gpu_file("n2", "count", "1");
  cluster.boot("n2");
  EXPECT_THAT(cluster.await_node("n1", "unstable").reason,
              HasSubstr("GPU 1 on n1 has had 2 uncorrectable ECC errors"));
  EXPECT_THAT(cluster.await_node("n2", "unstable").reason, HasSubstr("GPU 1 on n2 is missing (GPU-1-n2)"));
  EXPECT_THAT(cluster.await_node("n3", "unstable").reason, HasSubstr("the GPU driver on n3 hangs"));
  EXPECT_THAT(cluster.score("why n3").out, HasSubstr("the GPU driver on n3 hangs"));

  const int job = cluster.submit("-w n2 --gpus-per-rank 2", "true");
  await("the job's reason", [&] { return contains(cluster.job(job).reason, "is missing"); });
  std::filesystem::remove("gpus/n3/hang");
  EXPECT_THAT(cluster.score("undrain n[1-2]"), exits(0));
  cluster.await_all_up();
  EXPECT_THAT(cluster.await_job(job, "failed").reason, HasSubstr("can never fit"));
}

TEST_F(Gpus, TheyAreNotRenumberedUnderAJobThatHoldsOne) {
  give_gpus({"n1"}, 2);
  Cluster cluster({.nodes = 1});
  const int job = cluster.submit("--gpus-per-rank 1", "gate finish");
  cluster.await_job(job, "running");
  set_gpu_file("n1", "count", "1");
  cluster.await_node("n1", "unstable");
  EXPECT_THAT(cluster.score("undrain n1"), exits(1, HasSubstr("job 1 holds a GPU on n1")));
  touch("finish");
  cluster.await_job(job, "done");
  EXPECT_THAT(cluster.score("undrain n1"), exits(0));
}

TEST_F(Gpus, TheNextAttemptWaitsForTheMemoryOfTheLast) {
  give_gpus({"n1", "n2"}, 1);
  set_gpu_file("n2", "spark");
  Cluster cluster({.nodes = 2});
  await_gpus_of_both(cluster);
  // On n1 the memory outlasts the process in the driver's list. On n2, a Spark, the list is all that there is.
  const int job = cluster.submit("-N 2 --restart 1", R"sh([ $SCORE_RESTART_COUNT = 1 ] && exit
echo 9000000000 > gpus/$SCORE_NODE/0.used
[ $RANK = 0 ] && gate gpus/n2/0.pid && gate fail && exit 1
echo $$ > gpus/n2/0.pid; gate never)sh");
  touch("fail");
  const auto await_reason = [&](std::string_view nodes) {
    await("the wait", [&] {
      return contains(cluster.job(job).reason, fmt::format("memory of ended ranks on {} to", nodes));
    });
  };
  await_reason("n[1-2]");
  set_gpu_file("n1", "0.used", "0");
  await_reason("n2");
  set_gpu_file("n2", "0.pid", "0");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 2);
}

TEST_F(Gpus, TheirFiguresAreShownAndASparksGapsAreNoFault) {
  give_gpus({"n1", "n2"}, 1);
  set_gpu_file("n2", "spark");
  for (const char* host : {"n1", "n2"}) {
    set_gpu_file(host, "0.use", "93");
    set_gpu_file(host, "0.celsius", "88");
  }
  set_gpu_file("n1", "0.used", std::to_string(20ULL << 30U));
  set_gpu_file("n1", "0.reasons", "32");
  Cluster cluster({.nodes = 2});
  const std::string rows =
      "n1:0 +NVIDIA H100 +- +93% +20.0/80.0G +88C +heat *\nn2:0 +NVIDIA GB10 +- +93% +- +88C +no";
  await_shown(cluster, rows);
  EXPECT_THAT(cluster.score("top").out, ContainsRegex(rows));
  EXPECT_EQ(cluster.node("n2").state, "up");

  cluster.start_broadcast();
  std::string metrics;
  await("the metrics", [&] {
    metrics =
        cluster.spawn("head", fmt::format("curl -s --noproxy * localhost:{}/metrics", kHttpPort)).wait().out;
    return contains(metrics, "gpu_use_ratio{");
  });
  for (const char* line :
       {R"(gpu_use_ratio{node="n2",gpu="0"} 0.93)", R"(gpu_temperature_celsius{node="n1",gpu="0"} 88)",
        R"(gpu_memory_used_bytes{node="n1",gpu="0"} 21474836480)",
        R"(gpu_throttled{node="n1",gpu="0",reason="heat"} 1)"})
    EXPECT_THAT(metrics, HasSubstr(line));
  EXPECT_THAT(metrics, Not(HasSubstr(R"(gpu_memory_used_bytes{node="n2")")));
}

}  // namespace
}  // namespace sc::test
