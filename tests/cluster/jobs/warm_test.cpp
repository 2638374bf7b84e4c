// Tests --warm with a real Python in a virtual environment, whose one package stands for PyTorch.
#include <algorithm>
#include <cstdlib>

#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/docker.hpp"
#include "tests/cluster/harness/meminfo.hpp"

namespace sc::test {
namespace {

// Each rank writes how it started, and waits. Rank 0 fails when the test says so.
constexpr const char* kScript = R"(import os, sys, time
start = "warm" if "heavy" in sys.modules else "cold"
import heavy
attempt, rank = os.environ["SCORE_RESTART_COUNT"], os.environ["RANK"]
with open(f"start{attempt}.{rank}", "w") as file:
    print(start, heavy.VALUE, os.environ["WORLD_SIZE"], os.environ["MASTER_PORT"], file=file)
while not os.path.exists("go"):
    if rank == "0" and os.path.exists("fail" + attempt):
        sys.exit(1)
    time.sleep(0.02)
)";

// It prints all that a script can see of how it was started. The first attempt then waits for the test.
constexpr const char* kObserver = R"(import os, signal, sys, time
is_warm = "heavy" in sys.modules
import heavy
attempt = os.environ["SCORE_RESTART_COUNT"]
with open("seen" + attempt, "w") as file:
    varying = ("MASTER_PORT", "SCORE_RESTART_", "SCORE_ATTEMPT", "TORCHELASTIC_RESTART_COUNT")
    print(sys.argv, __name__, __file__, __spec__ and __spec__.name, sys.path, sys.flags, sys.prefix, sep="\n", file=file)
    print(os.getcwd(), os.umask(0o22), os.getsid(0) == os.getpid(), os.sched_getaffinity(0), os.nice(0), file=file)
    print(open("/proc/self/oom_score_adj").read(), type(sys.stdout), sys.stdout.write_through, file=file)
    print([signal.getsignal(number) for number in range(1, 32)], signal.pthread_sigmask(signal.SIG_BLOCK, []), file=file)
    for name, value in sorted(os.environ.items()):
        print(name, "" if name.startswith(varying) else value, file=file)
print("warm" if is_warm else "cold", flush=True)
while attempt == "0" and not os.path.exists("fail0"):
    time.sleep(0.02)
raise KeyError("no such batch")
)";

class Warm : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped()) return;
    must_run(words("/usr/bin/python3 -m venv --without-pip env"));
    packages_ = trim(must_run({"env/bin/python", "-c", "import site; print(site.getsitepackages()[0])"}));
    install("VALUE = 'first'");
    write_file("train.py", kScript);
  }

  void install(const std::string& code) const { write_file(packages_ / "heavy.py", code + "\n"); }

  static int submit(const Cluster& cluster, std::string_view options) {
    const Outcome outcome =
        cluster.score("run --detach --warm --restart 5 {} -- env/bin/python train.py", options);
    if (outcome.code != 0) throw std::runtime_error(outcome.err);
    return std::stoi(outcome.out);
  }

  // The list of imports may come in parts, so this waits for a standby that has the package itself.
  static void await_standbys(const std::string& node, int attempt) {
    await_text("logs/" + node, fmt::format("the standbys for attempt {} are ready", attempt + 1));
  }

  static std::string start_of(int attempt, int rank) {
    const std::string file = fmt::format("start{}.{}", attempt, rank);
    await_text(file, "\n");
    return contents(file);
  }

  // Runs a job on one node, whose first attempt fails after `change`. Returns what `score run` printed.
  static Outcome restart_after(const Cluster& cluster, const std::function<void()>& change) {
    Process job = cluster.spawn("head", "score run --warm --restart 1 -- env/bin/python train.py");
    start_of(0, 0);
    change();
    touch("fail0");
    start_of(1, 0);
    touch("go");
    return job.wait();
  }

 private:
  Path packages_;
};

class WarmStart : public Warm, public testing::WithParamInterface<const char*> {};

TEST_P(WarmStart, ShowsTheScriptWhatAColdOneDoes) {
  Cluster cluster({.nodes = 1, .plain_user = true});
  write_file("observer.py", kObserver);
  Process job = cluster.spawn(
      "head", fmt::format("env PYTHONPATH=/no/such score run --warm --restart 1 -- env/bin/python {} -a b",
                          GetParam()));
  await_standbys("n1", 1);
  touch("fail0");
  const Outcome outcome = job.wait();
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.out, "cold\nwarm\n");
  EXPECT_THAT(contents("seen0"), AllOf(HasSubstr("'-a', 'b']\n__main__\n"), HasSubstr("PYTHONPATH /no/such\n"),
                                       Not(HasSubstr("SCORE_WARM")), Not(HasSubstr("/proc/self/fd"))));
  EXPECT_EQ(contents("seen1"), contents("seen0"));
  const std::string traceback = outcome.err.substr(0, outcome.err.find("no such batch'"));
  EXPECT_THAT(traceback, AllOf(HasSubstr("observer.py\", line 16"), Not(HasSubstr("sitecustomize"))));
  EXPECT_THAT(outcome.err.substr(traceback.size()), HasSubstr(traceback));
  cluster.await_only_daemons();
}

INSTANTIATE_TEST_SUITE_P(Command, WarmStart, testing::Values("observer.py", "-u -m observer"));

TEST_F(Warm, EveryRestartIsWarmAlsoOnASpare) {
  Cluster cluster({.nodes = 2, .spares = 1});
  const int id = submit(cluster, "-n 4");
  for (const char* node : {"n1", "n2", "n3"}) await_standbys(node, 1);
  EXPECT_FALSE(std::filesystem::exists("start1.0"));
  touch("fail0");
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_THAT(start_of(0, rank), HasSubstr("cold first 4"));
    EXPECT_THAT(start_of(1, rank), HasSubstr("warm first 4"));
    EXPECT_EQ(start_of(1, rank), start_of(1, 0));
  }
  for (const char* node : {"n1", "n2", "n3"}) await_standbys(node, 2);
  cluster.host("n1").power_off();
  for (int rank = 0; rank < 4; ++rank) EXPECT_THAT(start_of(2, rank), HasSubstr("warm first 4"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
  cluster.await_only_daemons();
}

TEST_F(Warm, RankZeroGetsAHeadStartToListen) {
  Cluster cluster({.nodes = 1});
  // The package notes each sleep that comes between its import and the script.
  install("import time\nVALUE, sleep = [], time.sleep\ntime.sleep = lambda s: (VALUE.append(s), sleep(s))");
  const int id = submit(cluster, "-n 2");
  await_standbys("n1", 1);
  touch("fail0");
  EXPECT_THAT(start_of(1, 0), HasSubstr("warm [] 2"));
  EXPECT_THAT(start_of(1, 1), HasSubstr("warm [0.03] 2"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_F(Warm, AnElasticJobWithItsOwnFoldersShrinksWarmWhenTheLeadingBoxDies) {
  if (!require(std::filesystem::exists(SCOREWATCH_BUILD_DIR "/bin/scetcd"), "etcd (scripts/etcd)")) return;
  Cluster cluster({.watchers = 3, .timeout = "3s"});
  const Path here = std::filesystem::current_path();
  std::filesystem::create_directory("project");
  write_file("project/train.py", fmt::format("import os\nos.chdir('{}')\n{}", here.native(), kScript));
  ASSERT_THAT(
      cluster
          .spawn("head", fmt::format("env -C project score run --detach --warm -N 2:3 --restart 5 --send "
                                     "--keep out -- {}/env/bin/python train.py",
                                     here.native()))
          .wait(),
      exits(0));
  for (const std::string& node : cluster.nodes()) await_standbys(node, 1);
  cluster.host(cluster.await_leader()).power_off();
  for (int rank = 0; rank < 2; ++rank) EXPECT_THAT(start_of(1, rank), HasSubstr("warm first 2"));
  touch("go");
  EXPECT_THAT(cluster.score("wait 1"), exits(0));
}

TEST_F(Warm, APackageThatHasChangedIsImportedAgain) {
  const Cluster cluster({.nodes = 1});
  const Outcome outcome = restart_after(cluster, [&] {
    await_standbys("n1", 1);
    install("VALUE = 'the second'");
  });
  EXPECT_THAT(start_of(1, 0), HasSubstr("cold the second"));
  EXPECT_THAT(outcome, exits(0, ContainsRegex("the start on n1 is cold, because .*heavy.py has changed")));
}

TEST_F(Warm, SoIsOneThatReadAVariableThatHasChanged) {
  const Cluster cluster({.nodes = 1});
  install("import os\nVALUE = os.getenv('MASTER_PORT')");
  const Outcome outcome = restart_after(cluster, [] { await_standbys("n1", 1); });
  const Words seen = words(start_of(1, 0));
  EXPECT_THAT(seen, ElementsAre("cold", trim(seen.back()), "1", testing::_));
  EXPECT_THAT(outcome, exits(0, HasSubstr("importing heavy read MASTER_PORT, which has changed")));
}

TEST_F(Warm, AStandbyRunsNoneOfTheUsersCode) {
  const Cluster cluster({.nodes = 1});
  install("from settings import VALUE");
  std::filesystem::create_directory("own");
  write_file("own/settings.py", "VALUE = 'own'\nopen('runs', 'a').write('once\\n')\n");
  setenv("PYTHONPATH", "own", 1);
  const int id = submit(cluster, "-N 1");
  await_text("logs/n1", "settings.py, which is not part of an installed package");
  EXPECT_EQ(contents("runs"), "once\n");
  touch("fail0");
  EXPECT_THAT(start_of(1, 0), HasSubstr("cold own"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_F(Warm, NorTheUsersSitecustomize) {
  const Cluster cluster({.nodes = 1});
  std::filesystem::create_directory("own");
  write_file("own/sitecustomize.py", "open('runs', 'a').write('once\\n')\n");
  setenv("PYTHONPATH", "own", 1);
  const Outcome outcome = restart_after(cluster, [] {
    await_text("logs/n1", "sitecustomize.py, which is not part of an installed package");
    EXPECT_EQ(contents("runs"), "once\n");
  });
  EXPECT_THAT(outcome, exits(0));
  EXPECT_THAT(start_of(1, 0), HasSubstr("cold first"));
  EXPECT_EQ(contents("runs"), "once\nonce\n");
}

TEST_F(Warm, APackageThatTheScriptImportsLaterIsAddedToTheStandby) {
  const Cluster cluster({.nodes = 1});
  install("import os\nVALUE = 'late'\nopen(f'imported{os.getpid()}', 'w').close()");
  write_file("train.py", std::string("import json, os, time\nwhile not os.path.exists('later'):\n"
                                     "    time.sleep(0.02)\n") +
                             kScript);
  const int id = submit(cluster, "-N 1");
  await_standbys("n1", 1);
  touch("later");
  await("the rank and its standby to import it", [] {
    return std::ranges::count_if(list_folder("."),
                                 [](const auto& name) { return name.starts_with("imported"); }) == 2;
  });
  touch("fail0");
  EXPECT_THAT(start_of(1, 0), HasSubstr("warm late"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_F(Warm, AFolderThatTheScriptPutsFirstStillHidesAPackage) {
  const Cluster cluster({.nodes = 1});
  std::filesystem::create_directories("other/site-packages");
  write_file("other/site-packages/heavy.py", "VALUE = 'other'\n");
  write_file("train.py", std::string("import sys\nsys.path.insert(0, 'other/site-packages')\n") + kScript);
  const Outcome outcome = restart_after(cluster, [] { await_standbys("n1", 1); });
  EXPECT_THAT(start_of(1, 0), HasSubstr("cold other"));
  EXPECT_THAT(outcome, exits(0, HasSubstr("site-packages/heavy.py hides an installed module")));
}

TEST_F(Warm, ManyRanksAllHaveStandbysAndOnlyTheFirstHasInput) {
  const Cluster cluster({.nodes = 2, .slots = 10, .timeout = "10s"});
  write_file("train.py", std::string("import os\nif os.environ['RANK'] != '0':\n"
                                     "    assert os.readlink('/proc/self/fd/0') == '/dev/null'\n") +
                             kScript);
  const int id = submit(cluster, "-n 20");
  for (const char* node : {"n1", "n2"}) await_standbys(node, 1);
  touch("fail0");
  for (int rank = 0; rank < 20; ++rank) EXPECT_THAT(start_of(1, rank), HasSubstr("warm"));
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
}

TEST_F(Warm, NothingIsImportedAheadOfAVariableThatTheScriptSets) {
  const Cluster cluster({.nodes = 1});
  install("import os\nVALUE = os.getenv('THREADS')");
  write_file("train.py", std::string("import json, os\nos.environ['THREADS'] = 'seven'\n") + kScript);
  const Outcome outcome = restart_after(cluster, [] { await_standbys("n1", 1); });
  EXPECT_THAT(start_of(1, 0), HasSubstr("cold seven"));
  EXPECT_THAT(outcome,
              exits(0, HasSubstr("cannot import heavy ahead, because the script changes THREADS first")));
}

TEST_F(Warm, StandbysGoFirstWhenMemoryIsShort) {
  Cluster cluster({.nodes = 1, .watch = {R"(min_free_memory = "2G")"}});
  mount_meminfo(cluster, "n1");
  const Outcome outcome = restart_after(cluster, [] {
    await_standbys("n1", 1);
    set_available_memory(4);
    await_text("logs/n1", "its standbys are dropped");
    set_available_memory(100);
  });
  EXPECT_THAT(outcome, exits(0, HasSubstr("the start on n1 is cold, because the node was short of memory")));
  cluster.await_only_daemons();
}

TEST_F(Warm, StandbysLeaveWithTheirDaemonAndComeBackWithTheNext) {
  Cluster cluster({.nodes = 1, .timeout = "10s"});
  const int id = submit(cluster, "-N 1");
  await_standbys("n1", 1);
  cluster.daemon("n1").kill();
  write_file("logs/n1", "");
  cluster.start_daemon("n1");
  await_standbys("n1", 1);
  touch("fail0");
  EXPECT_THAT(start_of(1, 0), HasSubstr("warm"));
  await_standbys("n1", 2);
  ASSERT_THAT(cluster.score("cancel {}", id), exits(0));
  cluster.await_only_daemons();
}

TEST_F(Warm, AnyOtherCommandRunsColdAndSaysWhy) {
  const Cluster cluster({.nodes = 1});
  EXPECT_THAT(cluster.run("--warm --restart 1", "echo ran"),
              AllOf(prints("ran\n"), exits(0, HasSubstr("--warm has no effect, because the command is not"))));
}

TEST_F(Warm, AContainerWaitsWithItsPythonInside) {
  if (!require(has_docker_engine(), "a Docker engine; run scripts/container-engines")) return;
  use_private_docker();
  const Cluster cluster({.nodes = 1, .timeout = "3s"});
  const Docker docker(cluster.host("n1"));
  docker.await_ready();
  // The image has only a shell, so it borrows the host's Python.
  std::string options = "--container box";
  for (const char* folder : {"/usr", "/lib", "/lib64"}) {
    if (std::filesystem::exists(folder)) options += fmt::format(" --container-arg=--volume={0}:{0}:ro", folder);
  }
  const int id = submit(cluster, options);
  await_standbys("n1", 1);
  EXPECT_THAT(docker.containers(), SizeIs(2));
  touch("fail0");
  EXPECT_THAT(start_of(1, 0), HasSubstr("warm first"));
  await_standbys("n1", 2);
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id), exits(0));
  await("the containers to go", [&] { return docker.containers().empty(); });

  std::filesystem::remove("go");
  std::filesystem::remove("fail0");
  submit(cluster, options + " --container-arg=--entrypoint=env");
  await_text("logs/n1", "a standby may not run an ENTRYPOINT");
  touch("go");
  EXPECT_THAT(cluster.score("wait {}", id + 1), exits(0));
}

}  // namespace
}  // namespace sc::test
