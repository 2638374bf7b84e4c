// Tests the standard streams of attached and detached jobs.
#include <fcntl.h>

#include <map>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Output : public ClusterTest {};

// These lines take about 21 MB, which is far more than the output limit and every buffer on the way.
constexpr int kManyLines = 3'000'000;

// Splits labelled output by rank, and removes the labels.
std::map<std::string, std::string> by_rank(std::string_view labelled) {
  std::map<std::string, std::string> outputs;
  for (const auto& line : lines(labelled)) {
    const std::size_t end = line.find(": ");
    outputs[line.substr(0, end)] += line.substr(end + 2) + '\n';
  }
  return outputs;
}

TEST_F(Output, KeepsTheTwoStreamsApartAndLabelsBoth) {
  const Cluster cluster;
  const Outcome outcome = cluster.run("-N 2 --label", "echo out; echo err >&2");
  EXPECT_THAT(outcome, prints_lines({"0: out", "1: out"}));
  EXPECT_THAT(lines(outcome.err), IsSupersetOf({"0: err", "1: err"}));
}

TEST_F(Output, NeverTearsLinesOfRanksThatWriteAtOnce) {
  const Cluster cluster;
  const Outcome outcome = cluster.run("-N 3 -n 6 --label", "seq 1 50000");
  ASSERT_THAT(outcome, exits(0));
  const auto outputs = by_rank(outcome.out);
  EXPECT_EQ(outputs.size(), 6);
  const std::string expected = sequence(50000);
  for (const auto& [rank, output] : outputs) EXPECT_TRUE(output == expected) << "rank " << rank;
}

TEST_F(Output, CarriesBinaryDataInAndOutUnchanged) {
  const Cluster cluster;
  const std::string data = noise(3 * kMiB) + std::string(300'000, '\0');
  write_file("data", data);
  const Fd input = must(open_file("data", O_RDONLY));
  const Outcome outcome = cluster.start_run("-N 1", "cat", {.in = input.get()}).wait();
  EXPECT_THAT(outcome, exits(0));
  EXPECT_TRUE(outcome.out == data) << outcome.out.size() << " bytes of " << data.size();
}

TEST_F(Output, ShowsProgressBarsAndPromptsBeforeTheLineEnds) {
  const Cluster cluster;
  Process job =
      cluster.start_run("-N 1", R"(printf '10%%\r'; gate a; printf '99%%\rSure? '; gate b; echo yes)");
  job.await_out("10%\r");
  touch("a");
  job.await_out("Sure? ");
  touch("b");
  EXPECT_THAT(job.wait(), prints("10%\r99%\rSure? yes\n"));
}

TEST_F(Output, GivesStandardInputToRankZeroOnlyAsItArrives) {
  const Cluster cluster;
  Pipe input = must(make_pipe());
  Process job = cluster.start_run("-N 2 --label", "cat; echo end", {.in = input.read_end.get()});
  must(write_all(input.write_end.get(), "hello\n"));
  job.await_out("0: hello\n");
  input.write_end.reset();
  EXPECT_THAT(job.wait(), prints_lines({"0: hello", "0: end", "1: end"}));
}

TEST_F(Output, ASlowReaderSlowsTheRankAndLosesNothing) {
  const Cluster cluster;
  Pipe output = must(make_pipe());
  Process job = cluster.start_run("-w n1", fmt::format("seq 1 {}; touch written", kManyLines),
                                  {.out = output.write_end.get()});
  await("the pipe to fill", [&] { return is_full(output); });
  // A second job on that node writes just as much, which shows that the first would have finished if it were
  // not held up.
  EXPECT_THAT(cluster.run("-w n1", fmt::format("seq 1 {}", kManyLines)), exits(0));
  EXPECT_FALSE(std::filesystem::exists("written"));

  output.write_end.reset();
  Process reader({"cat"}, {.in = output.read_end.get()});
  EXPECT_THAT(job.wait(), exits(0));
  EXPECT_TRUE(reader.wait().out == sequence(kManyLines));
}

TEST_F(Output, AReaderThatLeavesEndsTheJob) {
  Cluster cluster;
  const Words pipeline{"sh", "-c", "score run -N 2 -- yes | head -n 1"};
  EXPECT_THAT(run(cluster.host("head").command(pipeline)), prints("y\n"));
  cluster.await_only_daemons();
}

TEST_F(Output, IsNeitherLostNorRepeatedAcrossACut) {
  Cluster cluster;
  Process job = cluster.start_run("-w n1", "seq 1 1000; gate cut; seq 1001 100000");
  job.await_out("1000\n");
  cluster.host("n1").cut_off();
  touch("cut");
  cluster.await_node("n1", "lost");
  cluster.host("n1").reconnect();
  EXPECT_THAT(job.wait(), exits(0));
  EXPECT_TRUE(job.out() == sequence(100000));
}

TEST_F(Output, LogsShowsADetachedJobsOutputAsOftenAsAsked) {
  const Cluster cluster;
  const int job = cluster.submit("-N 2", "echo from $SCORE_NODE");
  cluster.await_job(job, "done");
  EXPECT_THAT(cluster.score("logs {}", job), prints_lines({"from n1", "from n2"}));
  EXPECT_THAT(cluster.score("logs {}", job), prints_lines({"from n1", "from n2"}));
}

TEST_F(Output, LogsFollowsAJobToItsEnd) {
  const Cluster cluster;
  const int job = cluster.submit("-N 1", "echo first; gate go; echo last");
  Process follower = cluster.spawn("head", fmt::format("score logs {} --follow", job));
  follower.await_out("first\n");
  EXPECT_THAT(cluster.score("logs {}", job), prints("first\n"));
  touch("go");
  EXPECT_THAT(follower.wait(), prints("first\nlast\n"));
}

TEST_F(Output, LogsKeepsTheStartAndTheEndOfTooMuchOutputAndFails) {
  const Cluster cluster;
  const int job = cluster.submit("-N 1", fmt::format("seq 1 {}", kManyLines));
  cluster.await_job(job, "done");
  const Outcome outcome = cluster.score("logs {}", job);
  EXPECT_THAT(outcome, exits(125, ContainsRegex("attempt 1 on n1 was cut here: .* is missing")));
  EXPECT_TRUE(outcome.out.starts_with(sequence(10'000)));
  EXPECT_TRUE(outcome.out.ends_with(fmt::format("\n{}\n", kManyLines)));
  EXPECT_LE(std::stoul(must_run(words("du -sb state/scored-n1/output"))), 2 * kMiB);
}

TEST_F(Output, OutputFileGetsAllOfADetachedJobByTheTimeThatWaitReturns) {
  const Cluster cluster;
  const int job = cluster.submit("-N 2 --label --output all.log", fmt::format("seq 1 {}", kManyLines / 4));
  EXPECT_THAT(cluster.score("wait {}", job), exits(0));
  const std::string expected = sequence(kManyLines / 4);
  const auto outputs = by_rank(contents("all.log"));
  EXPECT_TRUE(outputs.size() == 2 && outputs.at("0") == expected && outputs.at("1") == expected);
}

TEST_F(Output, WaitFailsIfTheOutputFileIsShort) {
  const Cluster cluster;
  const int job = cluster.submit("-N 1 --output /dev/full", "echo lost");
  EXPECT_THAT(cluster.score("wait {}", job), exits(125, HasSubstr("/dev/full lacks some of the output")));
  EXPECT_THAT(cluster.score("logs {}", job), prints("lost\n"));
}

TEST_F(Output, OutputFileTakesBothStreamsOfAnAttachedJob) {
  const Cluster cluster;
  EXPECT_THAT(cluster.run("-N 1 --output both.log", "echo out; echo err >&2"), AllOf(prints(""), exits(0, "")));
  EXPECT_THAT(lines(contents("both.log")), UnorderedElementsAre("out", "err"));
  EXPECT_THAT(cluster.run("-N 1 --output no/such.log", "touch ran"), exits(125, HasSubstr("no/such.log")));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Output, AStandardErrorThatRefusesTheJobsFailsTheRun) {
  const Cluster cluster;
  const Fd full = must(open_file("/dev/full", O_WRONLY));
  const Words job = words("score run -N 1") + shell_job("echo out; echo err >&2");
  const Outcome outcome = Process(cluster.host("head").command(job), {.err = full.get()}).wait();
  EXPECT_THAT(outcome, exits(125));
  EXPECT_EQ(outcome.out, "out\n");
}

TEST_F(Output, AllArrivesFromANodeThatMayWriteNoFile) {
  Cluster cluster({.nodes = 1});
  must_run(words(fmt::format("prlimit --pid {} --fsize=8192", cluster.daemon("n1").pid())));
  const Outcome outcome = cluster.run("-N 1", fmt::format("seq 1 {}", kManyLines));
  EXPECT_THAT(outcome, exits(0, ""));
  EXPECT_TRUE(outcome.out == sequence(kManyLines));
  EXPECT_THAT(cluster.score("logs 1"), exits(125, HasSubstr("is missing")));
}

TEST_F(Output, ArrivesFromANodeThatTheClientsConfigLacks) {
  const Cluster cluster;
  const std::string config = contents("cluster.toml");
  write_file("short.toml", config.substr(0, config.find("[[node]]\nname = \"n2\"")));
  // The client cannot look up the node's name either.
  edit_file("hosts-head", " n2\n", " other\n");
  EXPECT_THAT(cluster.score("run -c short.toml -w n2 printenv SCORE_NODE"), prints("n2\n"));
  EXPECT_THAT(cluster.score("logs 1 -c short.toml"), prints("n2\n"));
}

TEST_F(Output, ANodeBehindAFirewallIsNamedAndEndsTheJob) {
  const Cluster cluster;
  write_file("rules",
             "table inet f { chain c { type filter hook input priority 0; tcp dport 9901 drop; }; }\n");
  must_run(cluster.host("n2").command(words("nft -f rules")));
  EXPECT_THAT(cluster.run("-N 2", "head -c 20000000 /dev/zero >&$((SCORE_RANK + 1)); gate never"),
              exits(125, ContainsRegex("cannot reach n2 .*:9901.*port must be open")));
  EXPECT_EQ(cluster.job(1).state, "cancelled");
}

TEST_F(Output, LogsFailsForOutputThatIsGoneOrOutOfReach) {
  Cluster cluster({.watch = {R"(patience = "0s")"}});
  cluster.await_job(cluster.submit("-w n1", "echo evicted"), "done");
  remove_tree("state/scored-n1/output");
  EXPECT_THAT(cluster.score("logs 1"), exits(125, HasSubstr("on n1 is no longer kept")));

  const int job = cluster.submit("-w n2", "echo stranded; touch said; gate never");
  await_file("said");
  await("the watcher to hear of the start", [&] { return contains(cluster.score("logs 2").out, "stranded"); });
  cluster.host("n2").power_off();
  cluster.await_job(job, "failed");
  // The watcher may or may not have been sent the line as one of the node's last.
  EXPECT_THAT(cluster.score("logs 2"), exits(125, ContainsRegex("on n2 is .*: the node was lost")));
}

TEST_F(Output, ANodeThatComesBackWithoutItsFilesCostsAFollowerOnlyANote) {
  Cluster cluster({.nodes = 1});
  Process job = cluster.start_run("--restart 1", "echo $SCORE_RESTART_COUNT; [ -e finish ] || gate never");
  job.await_out("0\n");
  cluster.host("n1").power_off();
  remove_tree("state/scored-n1");
  touch("finish");
  cluster.host("n1").power_on();
  cluster.start_daemon("n1");
  EXPECT_THAT(job.wait(), prints("0\n1\n"));
}

TEST_F(Output, TakesOnlyTheInputThatTheJobReads) {
  const Cluster cluster;
  write_file("items", "a\nb\nc\nd\n");
  const auto loop = [&](const std::string& script) {
    return run(cluster.host("head").command({"sh", "-c", script}));
  };
  EXPECT_THAT(loop("while read item; do score run -N 2 echo $item; done <items"),
              prints("a\na\nb\nb\nc\nc\nd\nd\n"));
  EXPECT_THAT(loop("cat items | while read item; do score run -N 1 echo $item; done"), prints("a\nb\nc\nd\n"));
  EXPECT_THAT(loop(R"(cat items | while read one; do score run -N 1 sh -c 'read two; echo $0$two' $one; done)"),
              prints("ab\ncd\n"));
  EXPECT_THAT(loop("while read item; do score run -N 1 --no-stdin cat; echo $item; done <items"),
              prints("a\nb\nc\nd\n"));
  EXPECT_THAT(loop("seq 1 300000 | score run -N 1 cksum; seq 1 300000 | cksum"),
              prints(testing::ResultOf(lines, testing::Truly([](const Words& sums) {
                                         return sums.size() == 2 && sums[0] == sums[1];
                                       }))));
}

}  // namespace
}  // namespace sc::test
