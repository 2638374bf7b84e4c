// Tests real Unix users on a cluster whose daemons run as root.
#include <linux/sched.h>
#include <sys/syscall.h>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// This script takes Docker's place. The process that connects to the keeper has exited by the time that the
// token is sent.
constexpr const char* kLateCaller = R"(import os, socket, time
call = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
caller = os.fork()
if caller == 0:
    os._exit(call.connect_ex("\0" + os.environ["SCORE_ENTRY_SOCKET"][1:]))
os.wait()
print(caller, "called", file=open("caller", "w"), flush=True)
while not os.path.exists("go"):
    time.sleep(0.01)
call.send(os.environ["SCORE_ENTRY_TOKEN"].encode())
time.sleep(600)
)";

void start_idler_with_pid(pid_t pid) {
  clone_args arguments{};
  arguments.exit_signal = SIGCHLD;
  arguments.set_tid = reinterpret_cast<std::uintptr_t>(&pid);
  arguments.set_tid_size = 1;
  if (check_call(static_cast<int>(syscall(SYS_clone3, &arguments, sizeof arguments)), "take a pid") != 0)
    return;
  execlp("sleep", "sleep", "600", nullptr);
  _exit(1);
}

class Users : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    cluster_.emplace(ClusterPlan{.nodes = 2, .start = false});
    write_file("passwd", contents("/etc/passwd") +
                             "alice:x:61001:61001::/:/bin/sh\nbob:x:61002:61002::/:/bin/sh\n" +
                             "web:x:611:611::/:/bin/sh\nrobot:x:61004:61004::/:/usr/sbin/nologin\n");
    write_file("group",
               contents("/etc/group") +
                   "alice:x:61001:\nbob:x:61002:\nlab:x:61003:alice,robot\nweb:x:611:\nrobot:x:61004:\n");
    for (const char* file : {"passwd", "group", "cluster.toml"}) must_run({"chmod", "644", file});
    for (const auto& host : Words{"head"} + cluster().nodes()) {
      must_run(cluster().host(host).command(words("mount --bind passwd /etc/passwd")));
      must_run(cluster().host(host).command(words("mount --bind group /etc/group")));
    }
    cluster().start_all();
  }

  Cluster& cluster() { return *cluster_; }
  Words as(const std::string& user, const Words& argv, const std::string& host = "head") {
    return cluster().host(host).command(Words{"setpriv", "--reuid", user, "--regid", user, "--clear-groups"} +
                                        argv);
  }
  Outcome score_as(const std::string& user, std::string_view arguments) {
    return run(as(user, Words{"score"} + words(arguments)));
  }
  Outcome run_as(const std::string& user, std::string_view options, std::string_view script,
                 const std::string& host = "head") {
    return run(as(user, words("score run") + words(options) + shell_job(script), host));
  }

 private:
  std::optional<Cluster> cluster_;
};

TEST_F(Users, OnlyTheOwnerOrAnAdminLooksIntoAJob) {
  must_run(words("install -m 4755 /bin/sleep setuid-sleep"));
  ASSERT_THAT(run_as("alice", "--detach -N 1", "./setuid-sleep 1000 & exec stay_put napping"), exits(0));
  await("the stacks", [&] { return contains(score_as("alice", "stack 1").out, "is in `napping`"); });
  // The keeper is root, and must not lend her its right to read a setuid program.
  await("the setuid program",
        [&] { return contains(score_as("alice", "stack 1 --all").out, "it is another user's"); });
  EXPECT_THAT(score_as("alice", "shell 1 -- id -un"), prints("alice\n"));
  EXPECT_THAT(cluster().score("shell 1 -- id -un"), prints("alice\n"));
  for (const char* command : {"stack 1", "shell 1 -- id", "attach 1"})
    EXPECT_THAT(score_as("bob", command), exits(Not(0), HasSubstr("permission denied")));
}

TEST_F(Users, ADashboardsLinkOpensOnlyItsOwnersJobs) {
  ASSERT_THAT(run_as("alice", "-N 1", "echo her secret; exit 3"), exits(3));
  cluster().start_broadcast();
  const auto ask_with_link = [&](const Outcome& printed) {
    const std::string token(trim(printed.out.substr(printed.out.find('=') + 1)));
    return must_run(cluster().host("head").command(
        {"curl", "-si", "--noproxy", "*", "--retry", "5", "--retry-connrefused", "-H",
         "Authorization: Bearer " + token, "127.0.0.1:9905/api/why?job=1"}));
  };
  EXPECT_THAT(ask_with_link(score_as("alice", "dashboard")), HasSubstr("her secret"));
  EXPECT_THAT(ask_with_link(cluster().score("dashboard")), HasSubstr("her secret"));
  EXPECT_THAT(ask_with_link(score_as("bob", "dashboard")), AllOf(HasSubstr("403"), Not(HasSubstr("secret"))));
  EXPECT_THAT(ask_with_link({}), AllOf(HasSubstr("401"), Not(HasSubstr("secret"))));
}

TEST_F(Users, FoldersAreCopiedAsTheirUserAndForNobodyElse) {
  must_run(words("install -d -m 700 -o 61001 -g 61001 project"));
  must_run(words("chmod 755 state"));
  const auto in_project = [&](const std::string& script) {
    return run(as("alice", {"sh", "-c", "cd project; " + script}));
  };
  write_file("secret", "only for root");
  must_run(words("chmod 600 secret"));
  EXPECT_THAT(
      in_project(
          "echo code > code; score run -N 2 --send --keep out -- sh -c "
          "'cat code; ln -s $HOME/../secret out/link; id -un > out/$RANK; chmod 4755 out/$RANK'; cat out/[01]"),
      prints("code\ncode\nalice\nalice\n"));
  EXPECT_EQ(must_run({"sh", "-c", "find project state/copies*/alice ! -uid 61001"}), "");
  EXPECT_TRUE(std::filesystem::is_symlink("project/out/link"));
  EXPECT_THAT(run({"sh", "-c", "grep -r 'only for root' state"}), exits(1));

  EXPECT_THAT(score_as("bob", "fetch 1 --to home/stolen"), exits(1, HasSubstr("job 1 belongs to alice")));
  EXPECT_THAT(score_as("bob", "fetch 1 --discard"), exits(1, HasSubstr("job 1 belongs to alice")));
  EXPECT_THAT(run(as("bob", words("ls state/copies/alice"))), exits(2, HasSubstr("Permission denied")));
  EXPECT_THAT(cluster().score("fetch 1 --to admin"), exits(0));
  EXPECT_EQ(contents("admin/out/1"), "alice\n");
  EXPECT_EQ(must_run(words("stat -c %a project/out/1 admin/out/1")), "4755\n755\n");
}

TEST_F(Users, AJobRunsAsItsUserWithTheirGroupsFromAnyHost) {
  for (const char* host : {"head", "n2"}) {
    EXPECT_THAT(run_as("alice", "-N 2", "echo $(id -un) $(id -Gn) >/dev/stdout", host),
                prints_lines({"alice alice lab", "alice alice lab"}));
  }
  EXPECT_THAT(run_as("bob", "-N 1", "id -Gn; cat cluster.key"), exits(1, HasSubstr("Permission denied")));
  EXPECT_THAT(cluster().run("-N 1", "id -un"), prints("root\n"));
  EXPECT_THAT(score_as("bob", "status"), prints(ContainsRegex("1 +sh +alice +done")));
}

TEST_F(Users, AKeyHolderWhoIsNotRootRunsJobsAsThemselvesToo) {
  must_run(words("chown 61001 cluster.key"));
  EXPECT_THAT(run_as("alice", "-N 1", "id -un"), prints("alice\n"));
  EXPECT_THAT(score_as("alice", "drain n1 --reason test"), exits(0));
}

TEST_F(Users, AUserMayActOnlyOnTheirOwnJobsAndNotOnTheCluster) {
  ASSERT_THAT(run_as("alice", "--detach -N 2", "echo private; touch up$RANK; gate never"), prints("1\n"));
  await_file("up0");
  await_file("up1");
  for (const char* arguments :
       {"signal 1 KILL", "cancel 1", "pause 1", "resume 1", "logs 1", "wait 1", "why 1",
        "drain n1 --reason mine", "undrain n1", "restart --yes", "shutdown --yes", "why --trace trace.json"}) {
    const Outcome refused = score_as("bob", arguments);
    EXPECT_THAT(refused, exits(Not(0), HasSubstr("permission denied"))) << arguments;
    EXPECT_EQ(refused.out, "") << arguments;
  }
  EXPECT_EQ(cluster().job(1).state, "running");
  EXPECT_EQ(cluster().node("n1").drained, "");
  EXPECT_THAT(score_as("alice", "logs 1"), prints("private\nprivate\n"));
  EXPECT_THAT(score_as("alice", "cancel 1"), exits(0));
  cluster().await_job(1, "cancelled");
  EXPECT_THAT(score_as("bob", "logs 1"), exits(1, HasSubstr("belongs to alice")));
  EXPECT_THAT(cluster().score("logs 1"), prints("private\nprivate\n"));
}

TEST_F(Users, ANodeKeepsAJobsStreamsFromOthersWhoAskItDirectly) {
  Process job(
      as("alice", words("score run -w n1") + shell_job("echo private; echo $SCORE_ATTEMPT >attempt; gate go")));
  await_text("attempt", "@n1");
  job.await_out("private");
  const Words ask{"read_output", "n1", contents("attempt").substr(0, 16)};
  EXPECT_THAT(run(as("alice", ask)), prints(HasSubstr("private")));
  EXPECT_THAT(run(as("bob", ask)), prints("unknown attempt\n"));
  touch("go");
  EXPECT_THAT(job.wait(), exits(0));
  EXPECT_THAT(run(as("bob", ask)), prints("unknown attempt\n"));
}

TEST_F(Users, NorCanAUserReachAnothersJobThroughTheKernel) {
  ASSERT_THAT(run_as("alice", "--detach -w n1", "echo $$ $PPID >pids; echo >up; gate never"), prints("1\n"));
  await_file("up");
  EXPECT_THAT(run_as("bob", "-w n1", R"(for pid in $(cat pids); do
      kill -STOP $pid || echo refused; cat /proc/$pid/environ /proc/$pid/fd/1 || echo refused; done)"),
              prints_lines(Words(4, "refused")));
}

TEST_F(Users, AKeeperTakesNoProcessOfAnotherUsersForAContainer) {
  if (!require(access("/usr/bin/python3", X_OK) == 0, "Python")) return;
  write_file("late.py", kLateCaller);
  install_script("docker", R"(case $1 in image) echo sha256:1 ;; run) exec /usr/bin/python3 late.py ;; esac)");
  Process job(as("bob", words("score run --container box true")));
  await_text("caller", "called");
  const pid_t roots = std::stoi(contents("caller"));
  start_idler_with_pid(roots);
  touch("go");
  EXPECT_THAT(job.wait(), exits(125, HasSubstr("it has another user")));
  EXPECT_TRUE(is_alive(roots));
}

TEST_F(Users, ACleanupRunsAsTheUserAndOnlyTheyReadWhatItSays) {
  install_script("tidy", "echo private $(id -un) $(id -Gn); exit 3");
  EXPECT_THAT(run_as("alice", "-N 1 --cleanup tidy", "true"), exits(0, HasSubstr("private alice alice lab")));
  EXPECT_THAT(score_as("bob", "events"),
              prints(AllOf(HasSubstr("exited with status 3"), Not(HasSubstr("private")))));
  EXPECT_THAT(contents("logs/scwatch") + contents("logs/n1"), Not(HasSubstr("private")));
}

TEST_F(Users, TheMpiIsChosenByTheProgramThatTheUserWouldGet) {
  const Path programs = sandbox().scratch / "programs";
  if (!require(std::filesystem::exists(programs / "open_mpi_ring"), "Open MPI at build time")) return;
  must_run(words("install -d -m 700 closed"));
  must_run(words("install /bin/true closed/open_mpi_ring"));
  EXPECT_THAT(run(as("bob", {"sh", "-c",
                             "PATH=$PWD/closed:$PATH OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 "
                             "score run -N 2 open_mpi_ring"})),
              prints(HasSubstr("rank 1 of 2: left 0, sum 1")));
}

TEST_F(Users, AJobMayLockAsMuchMemoryAsItsNodeAllows) {
  must_run(words(fmt::format("prlimit --pid {} --memlock=1048576:2097152", cluster().daemon("n1").pid())));
  EXPECT_THAT(run_as("bob", "-w n1", "ulimit -l"), prints("2048\n"));
}

TEST_F(Users, AProbeRunsAsTheUser) {
  install_script("ask", "id -un >probed.new; mv probed.new probed");
  must_run(words("chmod 755 bin/ask"));
  EXPECT_THAT(run_as("bob", "-N 1 --hang-timeout 1m --probe ask", "gate probed"), exits(0));
  EXPECT_EQ(contents("probed"), "bob\n");
}

TEST_F(Users, AUserGetsNoFurtherIntoAFolderOrANodeThanTheyCould) {
  must_run(words("install -d -m 700 -o 61001 hers"));
  Process from_inside(Words{"env", "-C", "hers"} + as("bob", words("score run -N 2 true")));
  EXPECT_THAT(from_inside.wait(), exits(125, HasSubstr("Permission denied")));
  must_run(cluster().host("n2").command(words("umount /etc/passwd")));
  EXPECT_THAT(run_as("alice", "-N 2", "touch ran"), exits(125, HasSubstr("on n2: there is no user alice")));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Users, EnvironmentsAndKeysReachNothingThatOthersCanRead) {
  setenv("TOKEN", "hunter2-secret", 1);
  ASSERT_THAT(run_as("alice", "--detach -N 2", "touch up$RANK; gate never"), exits(0));
  unsetenv("TOKEN");
  await_file("up0");
  await_file("up1");
  const std::string key(trim(contents("cluster.key")));
  const std::string visible = run(as("bob", {"sh", "-c", R"(score status --json; score events --json
      find state home -type f -exec cat {} +; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ)"}))
                                  .out;
  ASSERT_THAT(visible, AllOf(HasSubstr("job.started"), HasSubstr("sckeeper")));
  for (const auto& text : {visible, contents("logs/scwatch"), contents("logs/n1")}) {
    EXPECT_FALSE(contains(text, "hunter2") || contains(text, key));
  }
}

TEST_F(Users, ServicesAndNumbersWithNoAccountGetNoTicket) {
  EXPECT_THAT(score_as("web", "status"), exits(2, HasSubstr("web is a service's account")));
  EXPECT_THAT(score_as("robot", "status"), exits(2, HasSubstr("robot is a service's account")));
  EXPECT_THAT(score_as("61009", "status"), exits(2, HasSubstr("has no account")));
}

TEST_F(Users, AConfiguredGroupAloneIsAdmitted) {
  edit_file("cluster.toml", "[cluster]\n", "[cluster]\nuser_group = \"lab\"\n");
  cluster().daemon("scwatch").kill();
  cluster().start_daemon("scwatch");
  cluster().await_all_up();
  EXPECT_THAT(run_as("robot", "-N 1", "id -un"), prints("robot\n"));
  EXPECT_THAT(score_as("bob", "status"), exits(2, HasSubstr("usermod -aG lab bob")));
}

TEST_F(Users, AContainerOnTheHostsNetworkCannotTakeAUsersName) {
  const Words contained{"unshare", "--mount", "sh", "-c",
                        "mount -t tmpfs tmpfs /run && setpriv --reuid alice score run -N 1 touch ran"};
  EXPECT_THAT(run(cluster().host("n1").command(contained)), exits(125, HasSubstr("to vouch for you")));
  EXPECT_THAT(must_run(cluster().host("n1").command(words("ss -xl"))), Not(HasSubstr("@scorewatch")));
}

TEST_F(Users, APrivateClusterHandsOutNoTickets) {
  cluster().daemon("n2").kill();
  must_run(cluster().host("n2").command(words("rm -r /run/scorewatch")));
  const Words job = words("score run --local 1") + shell_job("ls -A /run/scorewatch 2>/dev/null; ss -xl");
  EXPECT_THAT(run(cluster().host("n2").command(job)),
              prints(AllOf(testing::StartsWith("Netid"), Not(HasSubstr("@scorewatch")))));
}

TEST_F(Users, WithNoRootDaemonOnTheHostAUserIsToldWhy) {
  cluster().daemon("n2").kill();
  EXPECT_THAT(run(as("bob", words("score status"), "n2")),
              exits(2, HasSubstr("no scored or scwatch runs as root on this host")));
}

}  // namespace
}  // namespace sc::test
