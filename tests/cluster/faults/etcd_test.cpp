// Tests the watchers' store in real etcd: disks that fail, who may get in, and a site's own etcd.
#include "libbase/os/process.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/box_faults.hpp"
#include "tests/cluster/harness/disk.hpp"

namespace sc::test {
namespace {

class Etcd : public ClusterTest {
 protected:
  static void await_trouble(const Cluster& cluster, const std::string& box, std::string_view part) {
    cluster.await_status(fmt::format("{} to report \"{}\"", box, part),
                         [&](const Status& status) { return contains(status.watcher(box).trouble, part); });
  }

  static void wipe(const std::string& box) {
    must_run({"find", "state/scwatch@" + box + "/", "-mindepth", "1", "-delete"});
  }

  // Shows that these two boxes hold the whole store between them.
  static void expect_to_survive_without(Cluster& cluster, const std::string& box, int job) {
    cluster.await_watchers();
    cluster.host(box).power_off();
    cluster.await_leader(box);
    EXPECT_THAT(cluster.run("-w " + watchers_but(cluster, box), "true"), exits(0));
    EXPECT_EQ(cluster.job(job).state, "done");
  }
};

TEST_F(Etcd, AWipedBoxRejoinsWhetherItWasOffOrRunning) {
  Cluster cluster({.watchers = 3});
  const int job = cluster.submit("", "true");
  cluster.await_job(job, "done");
  // n1 is the one that would found a store.
  cluster.host("n1").power_off();
  wipe("n1");
  cluster.boot("n1");
  await_text("state/scwatch@n1/holding", "member");
  cluster.await_watchers();
  wipe("n2");
  await_text("state/scwatch@n2/holding", "member");
  EXPECT_EQ(contents("state/scwatch@n2/holding"), contents("state/scwatch@n3/holding"));
  expect_to_survive_without(cluster, "n3", job);
}

TEST_F(Etcd, TwoWipedBoxesStartNoSecondStoreAndTheSurvivorsCanBeMoved) {
  Cluster cluster({.watchers = 3});
  const int job = cluster.submit("", "true");
  cluster.await_job(job, "done");
  ASSERT_THAT(cluster.run("", "true"), exits(0));
  for (const std::string box : {"n1", "n2", "n3"}) cluster.daemon("scwatch@" + box).kill();
  for (const std::string box : {"n1", "n2"}) {
    wipe(box);
    cluster.start_daemon("scwatch@" + box);
  }
  await_text("logs/scwatch@n1", "waiting to hear from n3");
  EXPECT_THAT(list_folder("state/scwatch@n1"), Not(Contains(HasSubstr("etcd"))));

  const auto on_survivor = [&](const char* line) {
    return run(cluster.host("n3").command({"sh", "-c", line}));
  };
  EXPECT_THAT(on_survivor("scwatch --export-store >store.txt"), exits(0));
  EXPECT_THAT(on_survivor("head -c -9 store.txt | scwatch --import-store"), exits(1, HasSubstr("cut short")));
  EXPECT_THAT(on_survivor("scwatch --export-store | scwatch --import-store"), exits(0));
  EXPECT_THAT(on_survivor("scwatch --import-store <store.txt"), exits(1, HasSubstr("has a store already")));
  cluster.start_daemon("scwatch@n3");
  expect_to_survive_without(cluster, "n3", job);
}

TEST_F(Etcd, ADamagedMemberIsReplaced) {
  Cluster cluster({.watchers = 3});
  const int job = cluster.submit("", "true");
  cluster.await_job(job, "done");
  cluster.daemon("scwatch@n2").kill();
  await("its etcd to die with it", [&] { return cluster.etcd_on("n2") == 0; });
  must_run({"sh", "-c", "for file in state/scwatch@n2/etcd-*/member/wal/*.wal; do echo damaged >$file; done"});
  cluster.start_daemon("scwatch@n2");
  await_text("logs/scwatch@n2", "replacing this host's etcd member");
  await_text("logs/scwatch@n2", "starting again");
  expect_to_survive_without(cluster, "n1", job);
}

TEST_F(Etcd, AFullDiskOnOneMemberIsReportedAndStopsNothing) {
  const Disk disk(Disk::Kind::kTmpfs, {"scwatch@n1"}, 400);
  Cluster cluster({.watchers = 3});
  disk.fill();
  // Large environments make the member's file grow.
  setenv("LARGE", std::string(100 * kKiB, 'x').c_str(), 1);
  await("the member to run out of room", [&] {
    EXPECT_THAT(cluster.run("-w n2,n3", "true"), exits(0));
    return contains(cluster.status().watcher("n1").trouble, "disk is full") || HasFailure();
  });
  EXPECT_THAT(cluster.score("status").out, HasSubstr("one more failure would be too many"));
  const int job = cluster.submit("-w n1", "true");
  cluster.await_job(job, "done");
  disk.make_room();
  expect_to_survive_without(cluster, "n2", job);
}

TEST_F(Etcd, AStalledDiskOnTheLeaderStopsNothing) {
  if (!require(Disk::can_make_ext4(), "mkfs.ext4 and a loop device")) return;
  const Disk disk(Disk::Kind::kExt4, {"scwatch@n1"}, 600);
  Cluster cluster({.watchers = 3});
  lead_etcd(cluster, "n1");
  disk.freeze();
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(0));
  await_trouble(cluster, "n1", "etcd");
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(0));
  thaw_disk();
  cluster.await_watchers();
}

TEST_F(Etcd, StalledDisksOnAllThreePauseNoJob) {
  if (!require(Disk::can_make_ext4(), "mkfs.ext4 and a loop device")) return;
  const Disk disk(Disk::Kind::kExt4, {"scwatch@n1", "scwatch@n2", "scwatch@n3"}, 1000);
  Cluster cluster({.watchers = 3, .timeout = "2s"});
  const Journal journal;
  cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  const std::size_t elections = cluster.events("watcher.elected").size();
  disk.freeze();
  Process waiting = cluster.start_run("", "echo late");
  journal.await_progress(0, 2, 4s);
  EXPECT_THAT(waiting.out(), IsEmpty());
  thaw_disk();
  EXPECT_THAT(waiting.wait(), prints("late\n"));
  EXPECT_THAT(cluster.events("watcher.elected"), SizeIs(elections));
  for (const std::string& node : cluster.nodes())
    EXPECT_THAT(contents("logs/" + node), Not(HasSubstr("its lease ran out")));
}

TEST_F(Etcd, ALeaderThatReachesTheWatchersButNotTheirEtcdGivesWay) {
  const Cluster cluster({.watchers = 3});
  const std::string leader = cluster.await_leader();
  must_run(cluster.host(leader).command(
      {"nft",
       "add table ip firewall; add chain ip firewall out { type filter hook output priority 0; }; "
       "add rule ip firewall out oif != lo tcp dport 9991-9992 drop; add rule ip firewall out oif != lo tcp "
       "sport 9991-9992 drop"}));
  EXPECT_THAT(cluster.run("-N 3", "true"), exits(0));
  EXPECT_NE(cluster.await_leader(), leader);
}

TEST_F(Etcd, NobodyGetsInWithoutTheKeyAndNoFileHoldsASecret) {
  Cluster cluster({.watchers = 3});
  setenv("TOKEN", "a-secret-of-the-job", 1);
  cluster.submit("--name a-name-of-the-job", "gate never");
  for (const std::string_view port : {"9991/v3/kv/range", "9992/members"}) {
    for (const std::string_view scheme : {"https", "http"}) {
      Process asked =
          cluster.spawn("head", fmt::format("curl --silent --fail --insecure --noproxy * --max-time 10 "
                                            "--data {{\"key\":\"AA==\"}} {}://n1:{}",
                                            scheme, port));
      EXPECT_THAT(asked.wait(), exits(testing::AnyOf(22, 35, 52, 55, 56)));
    }
  }
  EXPECT_THAT(run(words("grep -rlq scorewatch/ state/scwatch@n1 --include=*.wal")), exits(0));
  EXPECT_THAT(run(words("grep -rl -e a-secret-of -e a-name-of state/scwatch@n1 --include=*.wal --include=db")),
              exits(1));
}

TEST_F(Etcd, TwoWatchersShareASitesEtcdAndBringTheirSqliteStore) {
  Cluster cluster({.watchers = 2,
                   .watch = {R"(etcd = ["https://n3:2379/"])", R"(etcd_ca_file = "site.pem")",
                             R"(etcd_cert_file = "site.pem")", R"(etcd_key_file = "site.key")"},
                   .node = absent_spare(),
                   .start = false});
  must_run(
      words("openssl req -x509 -newkey ed25519 -nodes -subj /O=site -addext subjectAltName=DNS:n3 "
            "-keyout site.key -out site.pem"));
  setenv("ETCD_UNSUPPORTED_ARCH", "arm64", 1);
  const Process site =
      cluster.spawn("n3",
                    "scetcd --data-dir site-data --listen-client-urls https://0.0.0.0:2379 "
                    "--advertise-client-urls https://n3:2379 --client-cert-auth --trusted-ca-file "
                    "site.pem --cert-file site.pem --key-file site.key",
                    {.log = "site-etcd"});
  write_file("alone.toml",
             "[cluster]\nkey_file = \"cluster.key\"\nstate_dir = \"state\"\n[watch]\naddress = \"n2\"\n"
             "[[node]]\nname = \"n[1-3]\"\n");
  Process alone = cluster.spawn("n2", "scwatch -c alone.toml");
  ASSERT_THAT(cluster.score("drain -c alone.toml n3 --reason earlier"), exits(0));
  alone.kill();

  for (const std::string name : {"scwatch@n1", "scwatch@n2", "n1", "n2", "n3"}) cluster.start_daemon(name);
  cluster.await_watchers();
  EXPECT_EQ(cluster.node("n3").drained, "earlier");
  const std::string first = cluster.await_leader();
  const std::string second = watchers_but(cluster, first);
  const Journal journal;
  const int job = cluster.submit("--restart 1 -w " + second, journal.script());
  journal.await_writers(0, 1);
  cluster.host(first).power_off();
  EXPECT_EQ(cluster.await_leader(first), second);
  touch("finish");
  EXPECT_EQ(cluster.await_job(job, "done").attempts, 1);

  // Under another key, the store is not found, and must not be started again.
  cluster.daemon("scwatch@" + second).kill();
  must_run(words("rm cluster.key"));
  must_run(words("score keygen cluster.key"));
  cluster.start_daemon("scwatch@" + second).await_err("does not have this cluster's store");
}

}  // namespace
}  // namespace sc::test
