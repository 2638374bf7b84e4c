// Tests what `cmake --install` puts in place, and how the daemons behave under a service manager.
#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "libbase/os/abstract_socket.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Installed : public LoopbackTest {
 protected:
  void SetUp() override {
    must_run({"cmake", "--install", SCOREWATCH_BUILD_DIR, "--prefix", prefix()});
    setenv("MANPATH", (prefix() / "share/man").c_str(), 1);
  }

  static Path prefix() { return std::filesystem::absolute("the prefix"); }
  static bool has(const char* program) {
    return require(run({"sh", "-c", "command -v $0", program}).code == 0, program);
  }
};

class Completion : public ClusterTest {
 protected:
  // Returns the completions that bash offers at the end of `line`.
  static Words offers(Cluster& cluster, std::string_view line) {
    const Words typed = words(line) + (line.ends_with(' ') ? Words{""} : Words{});
    const char* script =
        R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _score; echo -n "${COMPREPLY[*]}")";
    return words(must_run(cluster.host("head").command(
        Words{"bash", "-c", script, SCOREWATCH_SOURCE_DIR "/packaging/completion.bash"} + typed)));
  }
};

class UnderSystemd : public ClusterTest {
 protected:
  static Fd listen_as_systemd(const Host& host) {
    Fd manager;
    host.within([&] { manager.reset(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); });
    EXPECT_TRUE(AbstractName("@systemd").bind(manager.get()));
    return manager;
  }

  static void await_message(const Fd& manager, std::string_view wanted) {
    await(wanted, [&] {
      std::array<char, 256> text{};
      return recv(manager.get(), text.data(), text.size() - 1, 0) > 0 &&
             std::string_view(text.data()).starts_with(wanted);
    });
  }

  static constexpr const char* kService = "env NOTIFY_SOCKET=@systemd WATCHDOG_USEC=40000 ";
};

TEST_F(Installed, RunsAJobWithNothingOfTheBuildFolder) {
  EXPECT_THAT(run({"env", "PATH=/usr/bin:/bin", prefix() / "bin/score", "run", "--local", "2", "sh", "-c",
                   "readlink /proc/$PPID/exe"}),
              prints_lines(Words(2, prefix() / "bin/sckeeper")));
}

TEST_F(Installed, EveryProgramHasAVersionAndAManPage) {
  if (!has("man")) return;
  const Words programs = list_folder(prefix() / "bin");
  EXPECT_THAT(programs, IsSupersetOf({"score", "scored", "scwatch", "sc_watch", "scbcast", "sckeeper"}));
  for (const auto& program : programs) {
    EXPECT_THAT(run({prefix() / "bin" / program, "--version"}),
                prints(HasSubstr(program == "scetcd" ? "etcd Version" : SCOREWATCH_VERSION)));
    EXPECT_THAT(run({"man", "--warnings", program}), AllOf(prints(HasSubstr(program)), exits(0, IsEmpty())));
  }
  EXPECT_THAT(run({"man", "score"}), prints(AllOf(HasSubstr("--stop-grace DURATION"), HasSubstr("fabric plan"),
                                                  HasSubstr("--first-subnet"))));
  EXPECT_THAT(run({"man", "scored"}), prints(HasSubstr("--name NODE")));
  EXPECT_THAT(run({"man", "cluster.toml"}), prints(HasSubstr(R"(key_file = "cluster.key")")));
}

TEST_F(Installed, EtcdIsBesideTheWatcherWithItsCopyright) {
  if (!require(std::filesystem::exists(SCOREWATCH_BUILD_DIR "/bin/scetcd"), "etcd (scripts/etcd)")) return;
  EXPECT_THAT(list_folder(prefix() / "bin"), AllOf(Contains("scetcd"), Not(Contains("etcd"))));
  EXPECT_THAT(contents(prefix() / "share/doc/scorewatch/copyright.etcd"), HasSubstr("Apache"));
}

TEST_F(Installed, SystemdAcceptsTheUnits) {
  if (!has("systemd-analyze") || !has("man")) return;
  for (const char* unit : {"scored.service", "scwatch.service", "scbcast.service"}) {
    EXPECT_THAT(run({"systemd-analyze", "verify", prefix() / "lib/systemd/system" / unit}),
                exits(0, IsEmpty()));
  }
}

// needrestart runs its config as Perl, and skips each unit that matches a pattern whose value is 0.
TEST_F(Installed, NeedrestartIsToldToSpareTheDaemonsThatHoldJobs) {
  if (!has("perl")) return;
  must_run({"env", "DESTDIR=" + std::filesystem::absolute("root").native(), "cmake", "--install",
            SCOREWATCH_BUILD_DIR, "--prefix", "/usr/local"});
  const char* spared = R"(
    our %nrconf = (override_rc => {qr(^dbus) => 0});
    do "./root/etc/needrestart/conf.d/scorewatch.conf" // die "$@$!";
    my $rules = $nrconf{override_rc};
    for my $unit (@ARGV) { print "$unit\n" if grep { $unit =~ /$_/ && !$rules->{$_} } keys %$rules })";
  EXPECT_THAT(
      run(Words{"perl", "-e", spared} + words("scored.service scwatch.service dbus.service scoredb.service")),
      prints("scored.service\nscwatch.service\ndbus.service\n"));
}

// This installs a package with debhelper's usual postinst through the real apt, into overlays that only this
// test sees.
TEST_F(Installed, TheScriptsLeaveAPackagesServiceStoppedAndDisabled) {
  if (!require(geteuid() == 0, "root") || !has("apt-get")) return;
  EXPECT_THAT(run({SCOREWATCH_SOURCE_DIR "/tests/platforms/services"}), exits(0));
}

TEST_F(Completion, OffersSubcommandsOptionsChoicesJobsAndNodes) {
  Cluster cluster({.nodes = 2});
  cluster.submit("", "gate never");
  EXPECT_THAT(offers(cluster, "score res"), UnorderedElementsAre("resume", "restart"));
  EXPECT_THAT(offers(cluster, "score fabric "), UnorderedElementsAre("show", "check", "map", "plan", "bench"));
  EXPECT_THAT(offers(cluster, "score fabric check --a"), ElementsAre("--against"));
  EXPECT_THAT(offers(cluster, "score run --label --stop"), ElementsAre("--stop-signal", "--stop-grace"));
  EXPECT_THAT(offers(cluster, "score run --mpi p"), ElementsAre("pmi", "pmix"));
  EXPECT_THAT(offers(cluster, "score run -w "), ElementsAre("n1", "n2"));
  EXPECT_THAT(offers(cluster, "score run -- ls --l"), IsEmpty());
  EXPECT_THAT(offers(cluster, "score cancel "), ElementsAre("1"));
  EXPECT_THAT(offers(cluster, "score cancel -c missing.toml "), IsEmpty());
  EXPECT_THAT(offers(cluster, "score signal 1 USR"), ElementsAre("USR1", "USR2"));
  EXPECT_THAT(offers(cluster, "score drain n"), ElementsAre("n1", "n2"));
}

TEST_F(UnderSystemd, EachDaemonSaysThatItIsReadyAndAliveAlsoAfterAReload) {
  Cluster cluster({.nodes = 1, .start = false});
  for (const char* program : {"scwatch", "scbcast", "scored --name n1"}) {
    SCOPED_TRACE(program);
    const std::string host = contains(program, "n1") ? "n1" : "head";
    const Fd manager = listen_as_systemd(cluster.host(host));
    Process daemon = cluster.spawn(host, kService + std::string(program), {.log = "daemons"});
    await_message(manager, "READY=1");
    for (int feeds = 0; feeds < 3; ++feeds) await_message(manager, "WATCHDOG=1");
    daemon.signal(SIGHUP);
    await_message(manager, "READY=1");
    await_message(manager, "WATCHDOG=1");
    daemon.kill();
  }
}

TEST_F(UnderSystemd, ADeafManagerHoldsNothingUpAndNoChildCanSpeakForTheDaemon) {
  Cluster cluster({.nodes = 1,
                   .node = {{"n1", {R"(health_command = ["sh", "-c", "env > new; mv new seen"])"}}},
                   .start = false});
  const Fd manager = listen_as_systemd(cluster.host("n1"));
  const Process daemon =
      cluster.spawn("n1", "env NOTIFY_SOCKET=@systemd WATCHDOG_USEC=400 scored", {.log = "n1"});
  cluster.start_daemon("scwatch");
  EXPECT_THAT(cluster.run("", "uname -n"), prints("n1\n"));
  await_file("seen");
  EXPECT_THAT(contents("seen"),
              AllOf(HasSubstr("PATH="), Not(HasSubstr("NOTIFY_SOCKET")), Not(HasSubstr("WATCHDOG"))));
}

}  // namespace
}  // namespace sc::test
