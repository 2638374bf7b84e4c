// Tests that `score why` names the real cause, and not the ranks that failed because of it.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// Each rank runs until the test tells it how to fail.
constexpr std::string_view kRanks = R"(touch up$RANK.$SCORE_RESTART_COUNT; echo "rank $RANK is at work"
    [ $SCORE_RESTART_COUNT = 0 ] || gate never
    trap '' TERM
    gate die$RANK; cat die$RANK >&2; exit 1)";

class Why : public ClusterTest {
 protected:
  static void await_ranks(int count, int restarts) {
    for (int rank = 0; rank < count; ++rank) await_file(fmt::format("up{}.{}", rank, restarts));
  }

  static void fail_rank(int rank, std::string_view last_words) {
    write_file("words", last_words);
    std::filesystem::rename("words", fmt::format("die{}", rank));
  }

  // Waits until the timeline of job 1's restart is complete, and returns what `score why ARGUMENTS` prints.
  static std::string explain(const Cluster& cluster, std::string_view arguments) {
    await("the restart to be on record",
          [&] { return contains(cluster.score("why 1").out, "until attempt 2 ran"); });
    const Outcome outcome = cluster.score("why {}", arguments);
    EXPECT_THAT(outcome, exits(0));
    return outcome.out;
  }

  static std::string first_failure(const std::string& report) {
    const auto begin = report.find("Failed first");
    return begin == std::string::npos ? "" : report.substr(begin, report.find("\n\n", begin) - begin);
  }
};

TEST_F(Why, ACrashedRankWithItsLastWordsAfterTheWatcherHasRestarted) {
  Cluster cluster({.timeout = "20s"});
  cluster.submit("-N 3 --restart 1 --stop-grace 0", kRanks);
  await_ranks(3, 0);
  // Suspending n3's scored keeps a stop from coming between the two failures, and makes the later failure the
  // first to be reported.
  cluster.daemon("n3").signal(SIGSTOP);
  fail_rank(2, sequence(50'000) + "CUDA error: \x1b[31mdevice-side\x1b[2J assert\n");
  await("rank 2 to die", [&] { return cluster.host("n3").processes_but_spare().size() == 1; });
  fail_rank(0, "connection reset by peer\n");
  cluster.await_job(1, "stopping");
  cluster.daemon("n3").signal(SIGCONT);
  explain(cluster, "1");
  cluster.daemon("scwatch").signal(SIGTERM);
  cluster.daemon("scwatch").wait();
  cluster.start_daemon("scwatch");

  const std::string report = explain(cluster, "last");
  EXPECT_THAT(first_failure(report), HasSubstr("rank 2 on n3 exited with status 1"));
  EXPECT_THAT(report, AllOf(ContainsRegex("as a result:\n.*rank 0 on n1"),
                            HasSubstr("| 50000\n  | CUDA error: device-side\\x1b[2J assert"),
                            Not(HasSubstr("reset by peer")),
                            ContainsRegex("detection.*stop.*fence.*link wait.*restart")));
  EXPECT_THAT(lines(report), SizeIs(testing::Le(30U)));
  EXPECT_THAT(
      explain(cluster, "1 --json"),
      ContainsRegex(R"("cause":."kind":"rank_failed","certain":true,"time":"[^"]+","node":"n3","rank":2)"));
}

TEST_F(Why, AHungDaemon) {
  Cluster cluster({.nodes = 2, .spares = 1, .timeout = "2s"});
  cluster.submit("-N 2 --restart 1 --stop-grace 0", kRanks);
  await_ranks(2, 0);
  cluster.daemon("n2").signal(SIGSTOP);
  fail_rank(0, "timed out waiting for rank 1\n");
  const std::string report = explain(cluster, "1");
  EXPECT_THAT(first_failure(report), AllOf(HasSubstr("n2 was lost (daemon_hung"), Not(HasSubstr("rank 0"))));
  EXPECT_THAT(report,
              AllOf(ContainsRegex("as a result:\n.*rank 0 on n1"), HasSubstr("timed out waiting for rank 1")));
  EXPECT_THAT(cluster.score("why n2"),
              prints(AllOf(HasSubstr("n2 is lost"), HasSubstr("daemon_hung"), HasSubstr("job 1"))));
}

TEST_F(Why, ACutOffNode) {
  Cluster cluster({.nodes = 2, .spares = 1, .timeout = "2s"});
  cluster.submit("-N 2 --restart 1 --stop-grace 0", kRanks);
  await_ranks(2, 0);
  cluster.host("n1").cut_off();
  fail_rank(1, "no route to host\n");
  EXPECT_THAT(first_failure(explain(cluster, "1")),
              AllOf(HasSubstr("n1 was lost (unreachable"), Not(HasSubstr("rank 1"))));
  EXPECT_THAT(explain(cluster, "--json"), HasSubstr(R"("kind":"unreachable")"));
  EXPECT_THAT(cluster.score("why n1 --json"), prints(HasSubstr(R"("jobs":[1])")));
}

TEST_F(Why, AFlappingLink) {
  const Words cable{R"(links = ["fabric0"])"};
  Cluster cluster({.nodes = 2,
                   .timeout = "3s",
                   .stable_for = "1s",
                   .links_deadline = "1m",
                   .node = {{"n1", cable}, {"n2", cable}},
                   .start = false});
  cluster.host("n1").add_cable(cluster.host("n2"), "fabric0");
  cluster.start_all();
  cluster.submit("-N 2 --restart 1 --stop-grace 0", kRanks);
  await_ranks(2, 0);
  for (const char* state : {"down", "up", "down"}) {
    cluster.host("n1").ip(fmt::format("link set fabric0 {}", state));
    for (const char* node : {"n1", "n2"}) {
      cluster.await_port(node, "fabric0",
                         [&](const PortStatus& port) { return (port.state == "down") == (state[0] == 'd'); });
    }
  }
  fail_rank(1, "transport retry counter exceeded\n");
  cluster.await_job(1, "queued");
  cluster.host("n1").ip("link set fabric0 up");

  const std::string report = explain(cluster, "1");
  EXPECT_THAT(first_failure(report),
              AllOf(HasSubstr("n1:fabric0"), HasSubstr("flapping"), Not(HasSubstr("rank 1"))));
  EXPECT_THAT(report, AllOf(ContainsRegex("as a result:\n.*rank 1 on n2"),
                            ContainsRegex("link wait +[1-9][0-9]*\\.[0-9] s")));
}

TEST_F(Why, AHangAJobThatDidNotFailAndSubjectsThatDoNotExist) {
  const Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.score("why"), exits(1, HasSubstr("no job has run")));
  ASSERT_THAT(cluster.run("--hang-timeout 200ms --startup-timeout 1m", "echo step 7; exec sleep 100"),
              exits(124));
  ASSERT_THAT(cluster.run("", "true"), exits(0));
  EXPECT_THAT(cluster.score("why last"),
              prints(AllOf(HasSubstr("it hung"), HasSubstr("rank 0 on n1 is in `"), HasSubstr("| step 7"))));
  EXPECT_THAT(cluster.score("why 2"), prints(HasSubstr("Nothing has failed")));
  EXPECT_THAT(cluster.score("why 3"), exits(1, HasSubstr("there is no job 3")));
  EXPECT_THAT(cluster.score("why 1 --attempt 2"), exits(1, HasSubstr("attempt 2")));
  EXPECT_THAT(cluster.score("why n9"), exits(2, HasSubstr("one of the nodes n1")));
}

}  // namespace
}  // namespace sc::test
