// Tests how jobs are placed around two nodes that cannot reach each other, and around one on which they fail.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Rank 1 sends rank 0 a byte again and again, and gets it back. Each attempt prints one line once that works.
constexpr const char* kEcho = R"(import os, socket, time
address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if os.environ["RANK"] == "0":
    peer = socket.create_server(("", address[1])).accept()[0]
    while peer.recv(1):
        peer.send(b"x")
else:
    while (peer := socket.socket()).connect_ex(address):
        time.sleep(0.05)
    print("met on", os.environ["SCORE_NODE"])
    while not os.path.exists("finish"):
        peer.send(b"x")
        peer.recv(1)
        time.sleep(0.05)
)";
constexpr const char* kRunEcho = "exec python3 echo.py";
constexpr const char* kCut = "n1 (192.0.2.2) and n2 (192.0.2.3) cannot reach each other";

class Trouble : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    require(run(words("env nft --version")).code == 0, "nft (nftables)");
    require(run(words("env python3 --version")).code == 0, "Python 3");
    write_file("echo.py", kEcho);
  }

  static std::string why(const Cluster& cluster) { return replace_all(cluster.score("why 1").out, "\n", " "); }
};

TEST_F(Trouble, AJobWhoseTrafficStallsMovesAndOneWithoutTrafficRunsOn) {
  Cluster cluster;
  Process job = cluster.start_run("-N 2 --restart 1", kRunEcho);
  job.await_out("met on n2");
  const int quiet = cluster.submit("-N 2 --restart 1", "gate finish");
  cluster.host("n1").ignore(cluster.host("n2"));

  job.await_out("met on n3");
  EXPECT_THAT(cluster.await_event("job.partitioned").message, HasSubstr(kCut));
  EXPECT_THAT(why(cluster), AllOf(HasSubstr(kCut), HasSubstr("n1 together with n2")));
  await("the pair to be named", [&] { return contains(cluster.job(quiet).reason, kCut); });
  EXPECT_THAT(cluster.score("why {}", quiet),
              prints(AllOf(HasSubstr(kCut), Not(HasSubstr("Nothing has failed")))));
  touch("finish");
  EXPECT_THAT(job.wait(), exits(0));
  EXPECT_EQ(cluster.await_job(quiet, "done").attempts, 1);
}

TEST_F(Trouble, FromTheStartAJobMovesWithoutATimeout) {
  Cluster cluster({.nodes = 2, .spares = 1});
  cluster.host("n1").ignore(cluster.host("n2"));
  touch("finish");
  EXPECT_THAT(cluster.run("-N 2 --restart 1", kRunEcho),
              AllOf(prints("met on n3\n"), exits(0, HasSubstr(kCut))));
}

TEST_F(Trouble, AHangInStartUpIsNotBlamedOnTheTimeout) {
  Cluster cluster({.nodes = 2});
  cluster.host("n2").ignore(cluster.host("n1"));
  EXPECT_THAT(cluster.run("-N 2 --startup-timeout 2s", kRunEcho),
              exits(124, AllOf(HasSubstr(kCut), Not(HasSubstr("--startup-timeout")))));
  EXPECT_THAT(why(cluster), AllOf(HasSubstr(kCut), Not(HasSubstr("--startup-timeout"))));
}

TEST_F(Trouble, AFirewallAroundScoredIsNoCut) {
  Cluster cluster;
  must_run(cluster.host("n1").command(
      {"nft",
       "add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
       "add rule ip wall in ip saddr 192.0.2.3 tcp dport 9901 drop"}));
  const Journal journal;
  const int job = cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_progress(0, 2, 3s);
  EXPECT_THAT(cluster.events("job.partitioned"), IsEmpty());
  EXPECT_EQ(cluster.job(job).attempts, 1);
}

TEST_F(Trouble, ANodeOnWhichARankAlwaysFailsIsLeftForASpare) {
  const Cluster cluster({.nodes = 2, .spares = 2});
  EXPECT_THAT(cluster.run("-N 2 --restart 6", "[ $SCORE_NODE != n2 ]"), exits(0));
  EXPECT_THAT(cluster.job(1).nodes, ElementsAre("n1", "n3"));
  EXPECT_THAT(why(cluster), HasSubstr("n2, since 2 attempts failed there first"));
}

}  // namespace
}  // namespace sc::test
