// Tests `score run -H`, `init`, `up` and `exec` through a real sshd.
#include "tests/cluster/harness/ssh.hpp"

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Ssh : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure() || !require(has_sshd(), "openssh-server")) return;
    cluster_ = std::make_unique<Cluster>(ClusterPlan{.start = false});
    start_ssh(*cluster_);
    servers_ = started_processes();
  }

  Host& host(const std::string& name) { return cluster_->host(name); }
  Process start(std::string_view arguments, const Words& more = {}) {
    return Process(host("head").command(words("env -u SCORE_CONFIG score") + words(arguments) + more));
  }
  Outcome score(std::string_view arguments, const Words& more = {}) { return start(arguments, more).wait(); }
  Outcome type(const std::string& script) {
    return Process(host("head").command(words("env -u SCORE_CONFIG sh -ec") + Words{script})).wait();
  }

  void await_only_servers() { await_no_processes_but(servers_); }
  void expect_nothing_left() {
    await_only_servers();
    for (const char* folder : {"home", "n1/tmp", "n2/tmp", "n3/tmp"})
      EXPECT_THAT(list_folder(folder), IsEmpty());
  }

 private:
  std::unique_ptr<Cluster> cluster_;
  Pids servers_;
};

std::string everything_ps_can_show() {
  std::string shown;
  for (const pid_t pid : started_processes())
    shown += contents(fmt::format("/proc/{}/cmdline", pid)) + contents(fmt::format("/proc/{}/environ", pid));
  return shown;
}

TEST_F(Ssh, RunsOnAliasesUsersAndThisHostAndLeavesNothing) {
  const Outcome outcome = score("run -n 6 -H localhost,gpu[1-2],root@n3:2,gpu1",
                                shell_job("echo $SCORE_RANK $SCORE_NODE $(hostname) $MASTER_ADDR"));
  EXPECT_THAT(outcome, prints_lines({"0 localhost head 192.0.2.1", "1 gpu1 n1 192.0.2.1", "2 gpu1 n1 192.0.2.1",
                                     "3 gpu2 n2 192.0.2.1", "4 n3 n3 192.0.2.1", "5 n3 n3 192.0.2.1"}));
  EXPECT_EQ(outcome.err, "");
  expect_nothing_left();
}

TEST_F(Ssh, SendsTheFolderAndBringsTheResultsBack) {
  std::filesystem::create_directory("project");
  for (const char* name : {"head", "n1", "n2"}) {
    host(name).add_own_folder("project");
    host(name).add_own_folder("/var/tmp");
  }
  write_file("disks/head/project/job", "echo $SCORE_NODE > out/$RANK; pwd");
  const std::string command = "cd project; score run -H n1,n2 --send --keep out -- sh job";
  const Outcome outcome = type(command);
  ASSERT_THAT(outcome, exits(0, ""));
  EXPECT_EQ(contents("disks/head/project/out/0") + contents("disks/head/project/out/1"), "n1\nn2\n");
  ASSERT_THAT(lines(outcome.out), SizeIs(2));
  EXPECT_EQ(lines(outcome.out)[0], lines(outcome.out)[1]) << "ranks tell each other paths";
  expect_nothing_left();
  EXPECT_EQ(must_run({"sh", "-c", "find disks/n?/var/tmp -name out -o -path '*/parts/1-*'"}), "");

  write_file("disks/head/project/job", "[ $RANK = 0 ] || exit 0; echo again > out/0; score keep; exit 3");
  EXPECT_THAT(type(command), exits(3));
  EXPECT_EQ(contents("disks/head/project/out/0"), "again\n");
  EXPECT_EQ(contents("disks/head/project/out.score-aside/job-1/0"), "n1\n");
}

TEST_F(Ssh, TwoNamesForAHostMakeOneNodeAndOptionsAddUp) {
  const Words job = shell_job("echo $SCORE_NODE $LOCAL_RANK of $LOCAL_WORLD_SIZE");
  EXPECT_THAT(score("run -n 5 -H localhost,head,n1 -H gpu1 -H n2", job),
              prints_lines({"head 0 of 2", "head 1 of 2", "n1 0 of 2", "n1 1 of 2", "n2 0 of 1"}));
  EXPECT_THAT(score("run -H localhost,head,n1", job), prints_lines({"head 0 of 1", "n1 0 of 1"}));
  expect_nothing_left();
  EXPECT_THAT(score("init -H localhost,head,n1,gpu1"), exits(0));
  EXPECT_THAT(score("up"), prints("2 of 2 nodes up: head,n1\n"));
  EXPECT_THAT(score("run -H localhost,head,n1", job), prints_lines({"head 0 of 1", "n1 0 of 1"}));
}

TEST_F(Ssh, AStartUpFileThatReadsItsInputDoesNoHarm) {
  write_file("n1/home/.bashrc", "read -p 'Update now? ' answer; read again\n");
  write_file("n2/home/.bashrc", "head -n 1 >/dev/null\n");
  EXPECT_THAT(score("run -H n1,n2 hostname"), prints_lines({"n1", "n2"}));
  EXPECT_THAT(score("exec -H n1,n2 echo hi"), prints("--- n[1-2] ---\nhi\n"));
}

TEST_F(Ssh, NamesThePortThatAHostsFirewallBlocks) {
  write_file("rules",
             "table inet f { chain c { type filter hook input priority 0; tcp dport != 22 tcp flags == syn "
             "drop; }; }\n");
  must_run(host("n1").command(words("nft -f rules")));
  EXPECT_THAT(score("run -H n1", shell_job("gate never")),
              exits(125, ContainsRegex("cannot reach n1 .*192.0.2.2:[0-9]+.*port must be open")));
}

TEST_F(Ssh, UpStartsDaemonsThatRotateTheirLogs) {
  EXPECT_THAT(score("init -H head,n1"), exits(0));
  EXPECT_THAT(score("up"), exits(0));
  const std::string log = "/var/lib/scorewatch/logs/scwatch.log";
  must_run(host("head").command({"truncate", "--size=64M", log}));
  EXPECT_THAT(score("run true"), exits(0));
  await("the log to be set aside",
        [&] { return run(host("head").command({"test", "-e", log + ".1"})).code == 0; });
}

TEST_F(Ssh, TakesAHostfileAndOptionsAsMpirunDoesAndAnyRemoteShell) {
  write_file("hostfile", "# two racks\r\nn1 slots=3\r\nn2:2\r\nn3 slots=1\r\n");
  EXPECT_THAT(score("run -hostfile hostfile -np 4 hostname"), prints_lines({"n1", "n1", "n1", "n2"}));
  EXPECT_THAT(score("run --hostfile hostfile hostname"),
              AllOf(prints_lines({"n1", "n2", "n3"}), exits(0, HasSubstr("add -n 6"))));
  EXPECT_THAT(score("run --hostfile hostfile -np 7 hostname"), exits(125, HasSubstr("6 slots")));
  install_script("ssh", "exit 1");
  EXPECT_THAT(score("run -H n[1-2] --remote-shell on-{host} hostname"), prints_lines({"n1", "n2"}));
}

TEST_F(Ssh, HidesTheKeyAndLeavesNothingAfterKillNine) {
  const Journal journal;
  Process job = start("run -H n1,n2 --stop-grace 100ms", shell_job(journal.script("--daemonize")));
  journal.await_writers(0, 4);
  const Path folder = Path("n2/tmp") / list_folder("n2/tmp").at(0);
  EXPECT_EQ(must_run({"stat", "-c%a", folder, folder / "cluster.key"}), "700\n600\n");
  EXPECT_FALSE(contains(everything_ps_can_show(), trim(contents(folder / "cluster.key"))));
  job.kill();
  expect_nothing_left();
}

TEST_F(Ssh, RestartsOnASpareAndTheCutOffHostCleansUpAlone) {
  const Journal journal;
  Process job = start("run -H n[1-3] -N 2 --restart 1 --patience 0 --stop-grace 100ms",
                      shell_job("hostname; " + journal.script()));
  journal.await_writers(0, 2);
  // A line that is still on its way is lost with the node.
  job.await_out("n2");
  host("n2").cut_off();
  journal.await_writers(1, 2);
  touch("finish");
  EXPECT_THAT(job.wait(), prints_lines({"n1", "n2", "n1", "n3"}));
  EXPECT_THAT(journal.overlaps(), IsEmpty());
  await("n2 to clean up", [] { return list_folder("n2/tmp").empty(); });
  EXPECT_THAT(host("head").processes(), IsEmpty());
}

TEST_F(Ssh, KillNineLeavesNothingHereOfAHostThatIsCutOff) {
  Process job = start("run -H n1 --stop-grace 100ms", shell_job("echo ready; gate never"));
  job.await_out("ready");
  host("n1").cut_off();
  job.kill();
  await("this host to be clean",
        [&] { return host("head").processes().empty() && list_folder("home").empty(); });
}

TEST_F(Ssh, NamesAHostThatCannotConnectBack) {
  write_file("rules",
             "table inet f { chain c { type filter hook input priority 0; tcp flags == syn reject with tcp "
             "reset; }; }\n");
  must_run(host("head").command(words("nft -f rules")));
  EXPECT_THAT(score("run -H n1 hostname"),
              exits(125, ContainsRegex("n1: cannot connect back .* 192.0.2.1.*firewalls")));
}

TEST_F(Ssh, FailsRatherThanWaitsForAHostThatCannotReturn) {
  const Journal journal;
  Process job = start("run -H n[1-2] --restart 1 --patience 0 --stop-grace 100ms", shell_job(journal.script()));
  const pid_t keeper = keeper_of(rank_process(journal.await_writers(0, 2), 1));
  kill(inspect_process(keeper).value().parent, SIGKILL);
  EXPECT_THAT(job.wait(), exits(125, HasSubstr("n2 left the private cluster")));
  expect_nothing_left();
}

TEST_F(Ssh, NamesEachHostThatFailsWithTheFix) {
  write_file("n2/authorized_keys", "");
  must_run(host("n3").command({"mount", "-t", "tmpfs", "tmpfs", sandbox().scratch / "bin"}));
  EXPECT_THAT(score("run -H n[1-3],root@localhost hostname"),
              exits(125, AllOf(ContainsRegex("n2: [^\n]*Permission denied[^\n]*ssh-copy-id"),
                               HasSubstr("n3: score, scored and sckeeper are not in"),
                               ContainsRegex("localhost: [^\n]*refused; start sshd"), Not(HasSubstr("n1:")))));
  expect_nothing_left();
  EXPECT_THAT(score("run -H n2,n1 -N 1 hostname"), AllOf(prints("n1\n"), exits(0, HasSubstr("going on"))));

  std::filesystem::create_directory("n3/bin");
  must_run(
      host("n3").command({"sh", "-c", R"(umount "$0" && mount --bind "$0" n3/bin && mount -t tmpfs tmpfs "$0")",
                          sandbox().scratch / "bin"}));
  EXPECT_THAT(score("run -H n3 hostname"), prints("n3\n"));
}

TEST_F(Ssh, InitAndUpMakeALastingCluster) {
  const Path key = "home/.config/scorewatch/cluster.key";
  EXPECT_THAT(score("init -H localhost,gpu[1-3]"), exits(0, HasSubstr("score up")));
  EXPECT_EQ(contents("n3" / key), contents(key));
  EXPECT_EQ(must_run({"stat", "-c%a", "n3" / key}), "600\n");
  EXPECT_THAT(score("up"), prints("4 of 4 nodes up: head,gpu[1-3]\n"));
  EXPECT_THAT(score("up"), AllOf(prints("4 of 4 nodes up: head,gpu[1-3]\n"), exits(0, "")));
  EXPECT_THAT(score("run -H gpu3,localhost hostname"), prints_lines({"n3", "head"}));
  EXPECT_THAT(score("run -H gpu7 hostname"), exits(125, HasSubstr("gpu7 is not a node")));
  EXPECT_THAT(score("exec echo hi"), prints("--- head,gpu[1-3] ---\nhi\n"));
  EXPECT_THAT(must_run(host("n2").command(words("cat /var/lib/scorewatch/logs/scored-gpu2.log"))),
              HasSubstr("started"));

  EXPECT_THAT(score("shutdown"), exits(0));
  await_only_servers();
  write_file("n1/authorized_keys", "");
  const Fd squatter = host("n2").listen(9901);
  const Outcome partly = score("up");
  EXPECT_THAT(partly, exits(1, AllOf(ContainsRegex("gpu1: [^\n]*Permission denied"),
                                     ContainsRegex("gpu2: [^\n]*already in use"))));
  EXPECT_EQ(partly.out, "2 of 4 nodes up: head,gpu3\n");
}

TEST_F(Ssh, InitOverwritesNothingUnasked) {
  const Path key = "home/.config/scorewatch/cluster.key";
  std::filesystem::create_directories("n2" / key.parent_path());
  write_file("n2" / key, "another cluster's");
  EXPECT_THAT(score("init -H n[1-2]"), exits(1, ContainsRegex("n2: [^\n]*cluster.key differs[^\n]*--force")));
  EXPECT_EQ(contents("n2" / key), "another cluster's");
  const std::string first_key = contents(key);
  EXPECT_THAT(score("init -H n[1-3]"), exits(1, HasSubstr("already exists")));
  EXPECT_THAT(score("init -H n[1-3] --force"), exits(0));
  EXPECT_EQ(contents("n2" / key), first_key);
  EXPECT_THAT(score("init -H n[1-3]"), exits(0));
}

TEST_F(Ssh, ExecFoldsOutputAndKeepsArgumentsAsTheyAre) {
  const Outcome outcome = score(
      "exec -H n[1-3]",
      shell_job(R"(printf '%s\n' "$0"; [ $SCORE_NODE != n2 ] || { printf odd; echo oops >&2; exit 255; })") +
          Words{"a  'b' $HOME;*"});
  EXPECT_THAT(outcome, exits(1, "--- n2 ---\noops\nscore: n2: exited with status 255\n"));
  EXPECT_EQ(outcome.out, "--- n[1,3] ---\na  'b' $HOME;*\n--- n2 ---\na  'b' $HOME;*\nodd\n");
}

TEST_F(Ssh, ExecIsNotHeldUpBySlowOrDeadHostsAndLeavesNothingRunning) {
  host("n3").cut_off();
  Process exec = start("exec -H n[1-3]", shell_job("hostname; [ $SCORE_NODE = n1 ] || gate never"));
  exec.await_out("--- n1 ---\nn1\n");
  exec.await_err("still waiting for n");
  exec.signal(SIGINT);
  EXPECT_THAT(exec.wait(), exits(130, AllOf(HasSubstr("interrupted"), ContainsRegex("n3|2-3"))));
  EXPECT_THAT(score("exec -H n2 --time 100ms sleep 100"), exits(1, HasSubstr("n2: did not finish within")));
  expect_nothing_left();
}

}  // namespace
}  // namespace sc::test
