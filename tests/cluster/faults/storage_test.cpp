// Tests that a full, read-only or stalled state folder delays no heartbeat and stops no running job.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/disk.hpp"

namespace sc::test {
namespace {

using Action = std::function<void()>;

// `score` takes a second to name the cause. With this much added, a fault lasts longer than the timeout.
constexpr Duration kSpell = 300ms;

class Storage : public ClusterTest {
 protected:
  static bool require_ext4() { return require(Disk::can_make_ext4(), "a loop device and mkfs.ext4"); }

  // Starts a job that runs on both nodes and holds a lease.
  void start_job(const Cluster& cluster) {
    job_ = cluster.submit("-N 2 --restart 1", journal_.script());
    journal_.await_writers(0, 2);
  }

  void expect_job_runs_on(Duration span) const { journal_.await_progress(0, 2, span); }

  void expect_nothing_was_lost(const Cluster& cluster) const {
    EXPECT_THAT(cluster.run("-N 2", "echo $SCORE_NODE"), prints_lines({"n1", "n2"}));
    touch("finish");
    EXPECT_THAT(cluster.score("wait {}", job_), exits(0));
    EXPECT_THAT(types_of(cluster.events()),
                Each(testing::AnyOf("node.up", "link.up", "node.unhealthy", "job.started", "job.ended")));
  }

  void break_watchers_disk(Cluster& cluster, const Action& fail, const Action& mend, const std::string& cause) {
    start_job(cluster);
    fail();
    // This command needs a commit. As the first to meet the fault, it is not refused, and can only wait.
    Process first = cluster.spawn("head", "score undrain n2");
    first.await_err(cause);
    EXPECT_THAT(cluster.run("", "touch refused"), exits(125, HasSubstr(cause)));
    EXPECT_THAT(cluster.score("status"), prints(HasSubstr(cause)));
    cluster.daemon("scwatch").signal(SIGHUP);
    cluster.daemon("scwatch").await_err("not reloading");
    expect_job_runs_on(kSpell);

    mend();
    EXPECT_THAT(first.wait(), exits(0));
    expect_nothing_was_lost(cluster);
    EXPECT_FALSE(std::filesystem::exists("refused"));
  }

  void break_nodes_disk(Cluster& cluster, const Action& fail, const Action& mend, const std::string& cause) {
    start_job(cluster);
    // This job writes more output than a keeper may hold for its reader.
    Process talker =
        cluster.start_run("-w n1", "echo before; gate talk; seq 1000000; touch said; gate end; echo after");
    talker.await_out("before");
    await("n1 to notice", [&] {
      fail();
      return cluster.node("n1").state == "unstable";
    });
    EXPECT_THAT(cluster.node("n1").reason, HasSubstr(cause));
    touch("talk");
    await_file("said");
    const int waiting = cluster.submit("-w n1", "true");
    EXPECT_THAT(cluster.job(waiting).reason, HasSubstr(cause));
    EXPECT_THAT(cluster.run("-N 1", "echo $SCORE_NODE"), prints("n2\n"));
    expect_job_runs_on(0s);

    mend();
    touch("end");
    EXPECT_THAT(talker.wait(), exits(0, ""));
    EXPECT_TRUE(talker.out() == "before\n" + sequence(1'000'000) + "after\n");
    EXPECT_THAT(cluster.score("wait {}", waiting), exits(0));
    expect_nothing_was_lost(cluster);
  }

 private:
  Journal journal_;
  int job_ = 0;
};

TEST_F(Storage, AWatcherWithAFullDiskRefusesNewJobsUntilThereIsRoom) {
  const Disk disk(Disk::Kind::kTmpfs, {"scwatch"});
  Cluster cluster({.nodes = 2, .node = absent_spare()});
  break_watchers_disk(cluster, [&] { disk.fill(); }, [&] { disk.make_room(); }, "disk is full");
}

TEST_F(Storage, AWatcherThatMayNotWriteRefusesNewJobsUntilItMay) {
  if (!require_ext4()) return;
  const Disk disk(Disk::Kind::kExt4, {"scwatch"});
  Cluster cluster({.nodes = 2, .node = absent_spare()});
  break_watchers_disk(
      cluster, [&] { disk.set_protected(true); }, [&] { disk.set_protected(false); },
      "Operation not permitted");
}

TEST_F(Storage, ANodeWithAFullDiskTakesNoNewWorkUntilThereIsRoom) {
  const Disk disk(Disk::Kind::kTmpfs, {"scored-n1"});
  Cluster cluster({.nodes = 2, .slots = 3, .node = absent_spare()});
  break_nodes_disk(cluster, [&] { disk.fill(); }, [&] { disk.make_room(); }, "state folder is full");
}

TEST_F(Storage, OldOutputMakesRoomBeforeANodeIsCalledFull) {
  const Disk disk(Disk::Kind::kTmpfs, {"scored-n1"});
  const Cluster cluster({.nodes = 1, .output_limit = ""});
  cluster.await_job(cluster.submit("", "head -c 500000 /dev/urandom"), "done");
  await("the attempt to be forgotten", [] { return list_folder("state/scored-n1/attempts").empty(); });
  disk.fill();
  await("the old output to go", [] { return list_folder("state/scored-n1/output").empty(); });
  EXPECT_THAT(cluster.run("", "echo room"), prints("room\n"));
}

TEST_F(Storage, OutputFitsItselfToASmallDisk) {
  const Disk disk(Disk::Kind::kTmpfs, {"scored-n1"});
  const Cluster cluster({.nodes = 1, .output_limit = ""});
  const std::uintmax_t size = std::filesystem::space(disk.path()).capacity;
  const int job = cluster.submit("", fmt::format("echo first; head -c {} /dev/urandom; echo last", 2 * size));
  cluster.await_job(job, "done");
  EXPECT_GT(std::filesystem::space(disk.path()).available, size / 2);
  const Outcome logs = cluster.score("logs {}", job);
  EXPECT_TRUE(logs.out.starts_with("first\n") && logs.out.ends_with("last\n"));
  EXPECT_THAT(cluster.events("node.unhealthy"), IsEmpty());
}

TEST_F(Storage, ANodeWithAReadOnlyDiskTakesNoNewWorkUntilItIsWritable) {
  const Disk disk(Disk::Kind::kTmpfs, {"scored-n1"});
  Cluster cluster({.nodes = 2, .slots = 3, .node = absent_spare()});
  const auto on_n1 = [&](const char* script) {
    must_run(cluster.host("n1").command({"sh", "-c", script, disk.path()}));
  };
  // A mount with open files cannot be made read-only, but one on top of it can.
  break_nodes_disk(
      cluster, [&] { on_n1(R"([ ! -w "$0" ] || mount --bind -o ro "$0" "$0")"); },
      [&] { on_n1(R"(umount --lazy "$0")"); }, "state folder is read-only");
}

TEST_F(Storage, AStalledDiskStopsNoDaemonAndIsNotMistakenForAHang) {
  if (!require_ext4()) return;
  const Disk disk(Disk::Kind::kExt4, {"scwatch", "scored-n1"});
  Cluster cluster({.nodes = 2});
  start_job(cluster);
  Process talker = cluster.start_run(
      "-w n1 --hang-timeout 3s",
      "until [ -e end ]; do echo step; [ ! -e frozen ] || echo still; sleep 0.1; done; echo after");
  talker.await_out("step");

  disk.freeze();
  touch("frozen");
  talker.await_out("still\nstep\nstill\n");
  Process first = cluster.spawn("head", "score undrain n2");
  // A reload at this point would block on the disk, since it executes the program again.
  cluster.daemon("n1").signal(SIGHUP);
  first.await_err("has taken over");
  EXPECT_THAT(cluster.await_node("n1", "unstable").reason, HasSubstr("state folder is stalled"));
  EXPECT_THAT(cluster.run("-w n2", "true"), exits(125, HasSubstr("has taken over")));
  expect_job_runs_on(0s);

  thaw_disk();
  EXPECT_THAT(first.wait(), exits(0));
  cluster.daemon("n1").await_err("adopted its keeper");
  touch("end");
  EXPECT_THAT(talker.wait(), prints(testing::EndsWith("still\nafter\n")));
  expect_nothing_was_lost(cluster);
}

}  // namespace
}  // namespace sc::test
