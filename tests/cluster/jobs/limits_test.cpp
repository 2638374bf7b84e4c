// Tests that input past each limit in docs/reference/limits.md is refused clearly, and in little memory.
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/memory.hpp"

namespace sc::test {
namespace {

class InputLimits : public LoopbackTest {};
class Limits : public ClusterTest {};

constexpr std::string_view kConfigHead = "[cluster]\nkey_file = 'key'\n[watch]\naddress = '127.0.0.1:1'\n";

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

void expect_refusal(const std::string& arguments, const std::string& complaint,
                    std::uint64_t memory = 128 * kMiB) {
  const Outcome outcome = run(within_memory(memory, words("score " + arguments)));
  EXPECT_THAT(outcome, exits(testing::AnyOf(2, 125), HasSubstr(complaint)));
  EXPECT_LT(outcome.err.size(), 500) << complaint;
}

void expect_config_refusal(const std::string& rest, const std::string& complaint) {
  write_file("cluster.toml", std::string(kConfigHead) + rest);
  expect_refusal("status", complaint);
}

TEST_F(InputLimits, AConfigsSizeAndNesting) {
  expect_refusal("status -c /dev/zero", "larger than 4.0 MiB");
  expect_config_refusal("a = " + repeated("[", 100'000), "nested");
  expect_config_refusal("a = " + repeated("{a=", 100'000), "nested");
  expect_config_refusal(repeated("a.", 200'000) + "a = 1", "cluster.toml:5: a key has more than 16 parts");
  expect_config_refusal("[" + repeated("'a'.", 200'000) + "a]", "more than 16 parts");
}

TEST_F(InputLimits, AConfigsNodes) {
  expect_config_refusal("[[node]]\nname = 'a'\n" + repeated("[[node]]\nname = 'n[1-65536]'\n", 10'000),
                        "more than 65536 nodes");
  expect_config_refusal("[[node]]\nname = 'n[1-1000]'\naddress = [" + repeated("'n[1-1000]',", 100'000) + "]",
                        "more than 16 networks");
  expect_config_refusal("[[node]]\nname = 'n[1-1000]'\nhealth_command = ['" + std::string(kMiB, 'x') + "']",
                        "past 64.0 MiB");
}

TEST_F(InputLimits, HostListsAndRanks) {
  const auto run_on = [](const std::string& list) { return "run --local 1 -w " + list + " true"; };
  expect_refusal(run_on("n[0-4294967295]"), "more than 65536 hosts");
  expect_refusal(run_on("n" + repeated("[1-9]", 100)), "more than 65536 hosts");
  expect_refusal(run_on("n[1-65000]" + std::string(100'000, 'x')), "more than 300 characters");
  expect_refusal(run_on("n[" + std::string(100'000, '0') + "1-65000]"), "more than 300 characters");
  expect_refusal(run_on("n[1-65000]" + repeated("[1]", 10'000)), "more than 300 characters");
  expect_refusal("run --local 1 -n 1000001 true", "from 1 to 1000000");
  expect_refusal("run --local 257 true", "256");
}

TEST_F(InputLimits, Hostfiles) {
  // ssh is replaced, so that no host is contacted even if a hostfile is accepted by mistake.
  install_script("ssh", "exit 1");
  expect_refusal("run --hostfile /dev/zero true", "larger than 16.0 MiB");
  write_file("hosts", "n[1-65000]" + repeated(" 1", 100'000));
  expect_refusal("run --hostfile hosts true", "over 256 bytes of settings");
  write_file("hosts", std::string(2'000'001, '\n'));
  expect_refusal("run --hostfile hosts true", "more than 2000000 lines");
  write_file("hosts", "n1\n" + std::string(kMiB + 1, ','));
  expect_refusal("run --hostfile hosts true", "hosts:2: the line is longer");
}

TEST_F(InputLimits, FabricFiles) {
  expect_refusal("fabric show /dev/zero", "larger than 256.0 MiB", 1024 * kMiB);
  for (const auto& [content, complaint] :
       {std::pair{R"({"a":)" + std::string(kMiB, '['), "nesting"},
        {"network:\n  ethernets: " + std::string(100'000, '['), "bad netplan"},
        {repeated(repeated("x\n", 1000), 5001), "more than 5000000 lines"},
        {R"({"a":[)" + repeated(repeated("0,", 1000), 10'001), "more than 10000000 values"}}) {
    write_file("saved", content);
    expect_refusal("fabric show saved", complaint, 256 * kMiB);
  }
}

TEST_F(Limits, ACommandAndItsEnvironment) {
  Cluster cluster({.nodes = 1});
  const auto run_with = [&](int pieces) {
    // The kernel limits the environment to a quarter of the stack limit, so the script raises that.
    const std::string script = fmt::format(
        "ulimit -s 65536; piece=$(printf %0100000d 0); for i in $(seq {}); do export V$i=$piece; done; exec "
        "score run true",
        pieces);
    return run(cluster.host("head").command({"sh", "-c", script}));
  };
  EXPECT_THAT(run_with(10), exits(0));
  EXPECT_THAT(run_with(50), exits(125, HasSubstr("over 4.0 MiB")));
}

TEST_F(Limits, ALongQueueIsKeptAndMovesOn) {
  Cluster cluster({.nodes = 1});
  ASSERT_THAT(cluster.score("drain n1 --reason test"), exits(0));
  ASSERT_THAT(cluster.spawn("head", "fill_queue 300 4000").wait(), exits(0));
  cluster.daemon("scwatch").kill();
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
  EXPECT_THAT(cluster.job(1).reason, HasSubstr("drained"));
  EXPECT_THAT(cluster.job(300).reason, HasSubstr("jobs are ahead of it"));
  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  EXPECT_THAT(cluster.score("wait 5"), exits(0));
}

TEST_F(Limits, ALineOfOutputMayBeLargerThanMemory) {
  // Under a sanitizer the line is shorter, since the full length would show nothing more and take over half a
  // minute.
  constexpr std::uint64_t kLine = (kMemoryCanBeJudged ? 128 : 16) * kMiB;
  Cluster cluster({.nodes = 1});
  const Pipe pipe = must(make_pipe());
  Process counter({"sh", "-c", fmt::format("head -c {} | tr -d '\\0' | wc -c", kLine + 3)},
                  {.in = pipe.read_end.get()});
  Process job = cluster.start_run(
      "", fmt::format("echo $PPID > keeper; head -c {} /dev/zero; printf end; gate go", kLine),
      {.out = pipe.write_end.get()});
  EXPECT_THAT(counter.wait(), prints("3\n"));
  for (const pid_t pid : {job.pid(), cluster.daemon("n1").pid(), std::stoi(contents("keeper"))})
    EXPECT_TRUE(!kMemoryCanBeJudged || peak_memory(pid) < kLine / 2) << peak_memory(pid);
  touch("go");
  EXPECT_THAT(job.wait(), exits(0));
}

}  // namespace
}  // namespace sc::test
