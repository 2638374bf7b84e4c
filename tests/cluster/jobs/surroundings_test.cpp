// Tests a rank's environment: its resource limits, its variables, the user's own settings, and the checks on
// its script.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Surroundings : public ClusterTest {
 protected:
  // Runs a job, with the words of `caller` placed before `score run` on the command line.
  static Outcome run_from(const Cluster& cluster, const Words& caller, std::string_view options,
                          std::string_view script) {
    return run(cluster.host("head").command(caller + words("score run") + words(options) + shell_job(script)));
  }

  static void add_alice(const Cluster& cluster) {
    std::filesystem::create_directory("alice");
    write_file("passwd", fmt::format("{}alice:x:61001:61001::{}/alice:/bin/dash\n", contents("/etc/passwd"),
                                     std::filesystem::current_path().native()));
    must_run(words("chmod 644 passwd cluster.toml"));
    for (const auto& host : Words{"head"} + cluster.nodes())
      must_run(cluster.host(host).command(words("mount --bind passwd /etc/passwd")));
  }

  static Words as_alice() { return words("setpriv --reuid 61001 --regid 61001 --clear-groups"); }
};

TEST_F(Surroundings, RanksGetTheCallersLimitsButAUserNoMoreThanTheDaemonHas) {
  Cluster cluster({.nodes = 1, .start = false});
  add_alice(cluster);
  cluster.start_daemon("scwatch");
  const Process daemon =
      cluster.spawn("n1", "prlimit --nofile=1024:4096 --memlock=65536:1048576 scored --name n1");
  cluster.await_all_up();
  const std::string show = "echo $(ulimit -Sn) $(ulimit -Hn) $(ulimit -s) $(ulimit -l)";
  EXPECT_THAT(run_from(cluster, words("prlimit --nofile=2000:3000 --stack=16777216 --memlock=65536"), "", show),
              prints("2000 3000 16384 1024\n"));
  EXPECT_THAT(run_from(cluster, words("prlimit --nofile=8192 --stack=16777216") + as_alice(), "", show),
              prints("4096 4096 16384 1024\n"));
}

TEST_F(Surroundings, RanksThatShareANodeShareItsCoresAndKeepTheCallersPmixSettings) {
  const Cluster cluster({.nodes = 1});
  const std::string show = "echo ${OMP_NUM_THREADS-unset}";
  const std::string share =
      std::to_string(std::max(std::stoi(must_run(words("env -u OMP_NUM_THREADS nproc"))) / 2, 1));
  EXPECT_THAT(run_from(cluster, words("env -u OMP_NUM_THREADS"), "-n 2", show), prints_lines({share, share}));
  EXPECT_THAT(run_from(cluster, words("env -u OMP_NUM_THREADS"), "-n 1", show), prints("unset\n"));
  EXPECT_THAT(run_from(cluster, words("env OMP_NUM_THREADS=7"), "-n 2", show), prints("7\n7\n"));
  EXPECT_THAT(
      run_from(cluster, words("env PMIX_MCA_psec=native PMIX_RANK=9"), "", "echo $PMIX_MCA_psec $PMIX_RANK"),
      prints("native\n"));
}

TEST_F(Surroundings, OnlyAJobThatUsesJaxIsToldWhatMpirunWouldTellIt) {
  const Cluster cluster({.nodes = 2});
  write_file("with_jax.py", "import os\nimport jax.numpy as jnp\n");
  write_file("with_torch.py", "import torch  # not jax\n");
  const std::string show =
      "; echo ${OMPI_MCA_orte_hnp_uri+uri} $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE "
      "$OMPI_COMM_WORLD_LOCAL_RANK $JAX_LOCAL_DEVICE_IDS ${JAX_COORDINATOR_ADDRESS#$MASTER_ADDR:$MASTER_PORT}.";
  const Words caller = words("env CUDA_VISIBLE_DEVICES=4,5 JAX_PLATFORMS=cpu");
  EXPECT_THAT(run_from(cluster, caller, "-N 2", ": with_jax.py; : ${JAX_COORDINATOR_ADDRESS:?}" + show),
              prints_lines({"uri 0 2 0 0,1 .", "uri 1 2 0 0,1 ."}));
  EXPECT_THAT(run_from(cluster, caller, "-N 2", ": with_torch.py" + show), prints(".\n.\n"));
}

TEST_F(Surroundings, ASettingInALibrarysOwnFileBeatsOurs) {
  const Cluster cluster({.nodes = 2});
  add_alice(cluster);
  const std::string show = "echo ${NCCL_SOCKET_IFNAME+nccl} ${GLOO_SOCKET_IFNAME+gloo}";
  write_file("alice/.nccl.conf", "# NCCL_SOCKET_IFNAME=ib0\nNCCL_DEBUG=INFO\n");
  must_run(words("chmod -R a+rX alice"));
  EXPECT_THAT(run_from(cluster, as_alice(), "-N 2", show), prints("nccl gloo\nnccl gloo\n"));
  write_file("alice/.nccl.conf", "NCCL_SOCKET_IFNAME=ib0\n");
  must_run(words("chmod -R a+rX alice"));
  EXPECT_THAT(run_from(cluster, as_alice(), "-N 2", show), prints("gloo\ngloo\n"));
  EXPECT_THAT(run_from(cluster, words("env NCCL_CONF_FILE=alice/.nccl.conf"), "-N 2", show),
              prints("gloo\ngloo\n"));

  std::filesystem::create_directory("site");
  write_file("site/nccl.conf", "NCCL_SOCKET_IFNAME=ib0\n");
  must_run(cluster.host("n2").command(words("mount -t overlay overlay -o lowerdir=site:/etc /etc")));
  EXPECT_THAT(run_from(cluster, words("env NCCL_CONF_FILE=none"), "-N 2", "echo $RANK; " + show),
              prints_lines({"0", "nccl gloo", "1", "gloo"}));
}

TEST_F(Surroundings, WhatDescribesAHostOrAUserComesFromWhereTheRankRuns) {
  const Cluster cluster({.nodes = 1, .start = false});
  add_alice(cluster);
  const std::string here = std::filesystem::current_path();
  install_script("as-alice", fmt::format(R"(shift; exec on-n1 {} env HOME={}/alice sh -c "$*")",
                                         join(as_alice(), " "), here));
  const Words caller = words(
      "env -u SCORE_CONFIG USER=root LOGNAME=root SHELL=/bin/bash HOSTNAME=head SSH_AUTH_SOCK=/agent "
      "DISPLAY=localhost:10 "
      "TMP=/none "
      "XDG_CACHE_HOME=" +
      here + "/home/.cache KEPT=yes");
  const std::string show =
      "echo $USER $LOGNAME $HOME $SHELL $HOSTNAME $SSH_AUTH_SOCK $DISPLAY $TMP $XDG_CACHE_HOME $KEPT";
  EXPECT_THAT(run_from(cluster, caller, "-H alice@n1 --remote-shell as-alice", show),
              prints(fmt::format("alice alice {}/alice /bin/dash n1 yes\n", here)));
  EXPECT_THAT(run_from(cluster, caller, "--local 1", show),
              prints(fmt::format(
                  "root root {0}/home /bin/bash head /agent localhost:10 /none {0}/home/.cache yes\n", here)));
}

TEST_F(Surroundings, AScriptThatCannotRunIsExplained) {
  const Cluster cluster({.nodes = 1});
  const auto run_script = [&](std::string_view text, std::string_view command = "./job") {
    write_file("job", text);
    must_run(words("chmod 755 job"));
    return cluster.score("run -- {}", command);
  };
  const auto names_line_ends = AllOf(HasSubstr("Windows line ends"), HasSubstr(R"(sed -i 's/\r$//')"));
  EXPECT_THAT(run_script("#!/bin/sh\r\necho ran\r\n"), exits(127, names_line_ends));
  EXPECT_THAT(run_script("#!/usr/bin/env sh\r\necho ran\r\n"), exits(127, names_line_ends));
  EXPECT_THAT(run_script("true\r\n", "sh job"), exits(127, names_line_ends));
  EXPECT_THAT(run_script("#!/bin/sh\r\n", "nice ./job"), exits(Not(0), names_line_ends));
  EXPECT_THAT(run_script("#!/opt/none/python -u\n"),
              exits(127, HasSubstr("its interpreter, /opt/none/python, is missing")));

  const Outcome marked = run_script("\xEF\xBB\xBF#!/bin/sh\r\necho ran\r\n");
  ASSERT_THAT(marked, exits(126, HasSubstr("byte-order mark")));
  must_run({"sh", "-c", std::string(split(marked.err, '`').at(1))});
  EXPECT_THAT(cluster.score("run -- ./job"), prints("ran\n"));
}

// logind spares the shared memory of a user who lingers. It has no sessions unless systemd is pid 1, so this
// test cannot include the logout itself.
TEST_F(Surroundings, AJobsUserIsMadeToLinger) {
  if (!require(access("/lib/systemd/systemd-logind", X_OK) == 0 && access("/usr/bin/dbus-daemon", X_OK) == 0,
               "systemd and dbus-daemon"))
    return;
  const Cluster cluster({.nodes = 1});
  add_alice(cluster);
  const Host& node = cluster.host("n1");
  must_run(node.command({"sh", "-ec",
                         "for folder in /run /var/lib; do mount -t tmpfs -o mode=755 tmpfs $folder; done; "
                         "mkdir -p /run/dbus /run/systemd/system /run/systemd/seats /var/lib/systemd; touch "
                         "/run/systemd/seats/seat0"}));
  const std::string wait_for_answer = "while pgrep -x loginctl >/dev/null; do sleep 0.02; done";
  EXPECT_THAT(run_from(cluster, as_alice(), "", wait_for_answer),
              exits(0, HasSubstr("loginctl enable-linger alice")));

  const Process bus = cluster.spawn("n1", "dbus-daemon --system --nofork --nopidfile --nosyslog");
  await("the bus", [&] { return run(node.command(words("busctl list"))).code == 0; });
  const Process logind = cluster.spawn("n1", "/lib/systemd/systemd-logind");
  await("logind", [&] { return run(node.command(words("busctl status org.freedesktop.login1"))).code == 0; });
  EXPECT_THAT(run_from(cluster, as_alice(), "", "gate /var/lib/systemd/linger/alice"), exits(0));
  EXPECT_THAT(run_from(cluster, {}, "", wait_for_answer + "; ls /var/lib/systemd/linger"), prints("alice\n"));
}

}  // namespace
}  // namespace sc::test
