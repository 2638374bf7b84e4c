// Tests what a rank gets in a container, and how containers start.
#include <algorithm>
#include <cstdlib>

#include "libbase/time/clock.hpp"
#include "tests/cluster/harness/keyboard.hpp"
#include "tests/cluster/inside/inside.hpp"
#include "tests/cluster/jobs/container_fixture.hpp"

namespace sc::test {
namespace {

TEST_F(Container, ItsOwnerGetsStacksAShellAndATerminal) {
  start({.nodes = 1, .plain_user = true});
  std::filesystem::copy(sandbox().scratch / "programs/stay_put", "stay_put");
  const int id = cluster().submit("-n 2 --container box",
                                  "cp stay_put /dev/shm/$RANK-inside; /dev/shm/$RANK-inside napping; true");
  EXPECT_THAT(await_stacks(cluster(), id, "all 2 ranks are in `napping`"), HasSubstr("stay_put.cpp:"));
  EXPECT_THAT(cluster().score("shell 1 --rank 1 -- ps"), prints(ContainsRegex(" 1 .*scentry.*inside napping")));

  Keyboard user(cluster().host("head"), words("score shell 1 --rank 1"));
  await("the terminal to be the shell's", [&] { return user.is_raw(); });
  user.type("echo rank$RANK $(stty size </dev/tty)\r");
  user.await_screen("rank1 30 100");
  ASSERT_THAT(cluster().score("pause {}", id), exits(0));
  await_stacks(cluster(), id, "stopped:");
  ASSERT_THAT(cluster().score("cancel {}", id), exits(0));
  EXPECT_EQ(user.process().wait().code, 125);

  Keyboard owner(cluster().host("head"), words("score run -N 1 --pty --container box -- sh"));
  owner.await_screen("$ ");
  owner.type("./stay_put napping\r");
  owner.await_screen("there");
  owner.type("\x03");
  owner.await_screen("$ ");
  owner.type("exit 5\r");
  EXPECT_EQ(owner.process().wait().code, 5);
  await_no_container("n1");
}

TEST_F(Container, AMissingImageIsPulledOutsideTheClocksAndEveryNodeRunsOneDigest) {
  const Path program = SCOREWATCH_SOURCE_DIR "/build/registry/docker-registry";
  if (!require(std::filesystem::exists(program), "a registry; run scripts/container-engines")) return;
  start({.nodes = 2});
  write_file("registry.yml",
             "version: 0.1\nstorage: {filesystem: {rootdirectory: registry}}\nhttp: {addr: ':5000'}");
  const Host& head = cluster().host("head");
  Process registry(head.command({program, "serve", "registry.yml"}), {.log = "registry"});
  await("the registry", [&] { return static_cast<bool>(head.connect(head, 5000)); });
  const auto publish = [&](const std::string& version) {
    must_run(cluster().host("n2").command(
        {"docker", "import", "--change", "ENV PATH=/bin VERSION=" + version, "image.tar", "head:5000/app"}));
    docker("n2").client("push head:5000/app");
    docker("n2").client("rmi head:5000/app");
  };
  publish("1");

  // Both nodes wait for the registry at once, for longer than the job may take to start or to run.
  registry.signal(SIGSTOP);
  Process job =
      cluster().start_run("-N 2 --container head:5000/app --startup-timeout 4s --time 4s", "echo $VERSION");
  for (const char* node : {"n1", "n2"}) job.await_err(fmt::format("pulling head:5000/app on {}", node));
  const TimePoint began = boot_now();
  await("the limits to pass", [&] { return boot_now() > began + 4s; });
  registry.signal(SIGCONT);
  EXPECT_THAT(job.wait(), AllOf(prints("1\n1\n"), exits(0, HasSubstr("pulled head:5000/app on n2 in "))));

  // The name moves on in the registry, while n1 keeps the old image. n2 has none, and then the new one.
  publish("2");
  run(cluster().host("n2").command(words("docker image prune --all --force")));
  EXPECT_THAT(cluster().run("-N 2 --container head:5000/app", "echo $VERSION"), prints("1\n1\n"));
  docker("n2").client("pull head:5000/app");
  EXPECT_THAT(cluster().run("-N 2 --container head:5000/app", "echo $VERSION"),
              AllOf(prints("1\n1\n"), exits(0, HasSubstr("n2 has another image named head:5000/app"))));
}

TEST_F(Container, ARoleRunsInOneBesideARoleOnTheHostAndIsBound) {
  start({.nodes = 1});
  write_file("job.toml", R"(
[[role]]
name = "web"
container = "box"
cpus-per-rank = 1
service = true
command = "trap 'echo stopped; exit' TERM; echo $FROM_IMAGE $(nproc) > index.html; httpd -p $SCORE_PORT; while usleep 10000; do :; done"
port = 8000
[[role]]
name = "client"
after = "web"
beside = "web"
command = "curl -s --noproxy '*' $SCORE_ENDPOINTS_WEB; echo ${FROM_IMAGE-no}"
)");
  const std::string threads(trim(must_run(words("hwloc-calc --number-of pu core:0"))));
  EXPECT_THAT(run_with(words("--file job.toml")), prints("yes " + threads + "\nno\nstopped\n"));
  await_no_container("n1");
}

TEST_F(Container, AServiceThatIsStillStartingWhenTheWorkIsDoneNeverRuns) {
  start({.nodes = 1});
  std::filesystem::create_directory("slow");
  write_file("slow/docker",
             fmt::format("#!/bin/sh\n[ $1 != run ] || {{ touch asked; gate never; }}\nexec {} \"$@\"\n",
                         trim(must_run(words("which docker")))));
  std::filesystem::permissions("slow/docker", std::filesystem::perms::owner_all);
  write_file("job.toml", fmt::format(R"(
[[role]]
name = "late"
container = "box"
service = true
env.PATH = "{}:{}"
stop-grace = "1h"
command = "touch started"
[[role]]
name = "work"
beside = "late"
command = "gate asked"
)",
                                     std::filesystem::absolute("slow").native(), std::getenv("PATH")));
  EXPECT_THAT(run_with(words("--file job.toml")), exits(0));
  EXPECT_FALSE(std::filesystem::exists("started"));
}

TEST_F(Container, GetsTheSentFolderAndKeepsOnlyWholeSaves) {
  start({.nodes = 2});
  std::filesystem::create_directory("project");
  write_file("project/job", R"(if [ $SCORE_RESTART_COUNT = 0 ]; then
  echo whole > out/$RANK
  until [ -e fail ]; do usleep 20000; done
  exec 3> out/$RANK; echo half >&3; sleep 2; exit 1
fi
cat out/0 out/1)");
  Process job(cluster().host("head").command(
      {"sh", "-c", "cd project; exec score run -N 2 --restart 1 --container box --send --keep out -- sh job"}));
  await("both saves to be safe", [&] {
    return cluster().score("fetch 1 --to seen").code == 0 &&
           contents("seen/out/0") + contents("seen/out/1") == "whole\nwhole\n";
  });
  must_run({"sh", "-c", "for work in state/copies*/*/*/work; do touch $work/fail; done"});
  EXPECT_THAT(job.wait(), prints("whole\nwhole\nwhole\nwhole\n"));
}

TEST_F(Container, AKeptFolderOutsideTheWorkingOneIsMountedToo) {
  start({.nodes = 1});
  must_run({"sh", "-c", "mkdir project far linked; ln -s $PWD/linked project/out"});
  EXPECT_THAT(run(cluster().host("head").command(
                  {"sh", "-c",
                   "cd project; score run --container box --keep ../far --keep out -- touch ../far/a out/b"})),
              exits(0));
  EXPECT_THAT(list_folder("far") + list_folder("linked"), ElementsAre("a", "b"));
}

TEST_F(Container, ARankRunsAsAnyOther) {
  start({.nodes = 1, .plain_user = true});
  setenv("API_TOKEN", "a secret\nof two lines", 1);
  setenv("LD_LIBRARY_PATH", "/of/the/host", 1);
  EXPECT_THAT(
      cluster().run("-n 2 --container box",
                    R"(echo $RANK $(id -u) $(hostname) $PATH $FROM_IMAGE $API_TOKEN $HOME$LD_LIBRARY_PATH
                               touch made-$RANK)"),
      prints_lines({"0 65534 n1 /bin yes a secret of two lines /.score/home",
                    "1 65534 n1 /bin yes a secret of two lines /.score/home"}));
  EXPECT_TRUE(std::filesystem::exists("made-1"));

  Pipe input = must(make_pipe());
  must(write_all(input.write_end.get(), "typed\n"));
  Process job =
      cluster().start_run("--container box", "trap 'echo caught >&2; exit 7' USR1; head -n 1; sleep 600 & wait",
                          {.in = input.read_end.get()});
  job.await_out("typed\n");
  EXPECT_THAT(docker("n1").client("inspect " + docker("n1").containers().at(0)), Not(HasSubstr("a secret")));
  for (const pid_t pid : started_processes())
    EXPECT_THAT(contents(fmt::format("/proc/{}/cmdline", pid)), Not(HasSubstr("a secret")));
  EXPECT_THAT(cluster().score("signal 2 USR1"), exits(0));
  EXPECT_THAT(job.wait(), exits(7, HasSubstr("caught")));
  EXPECT_THAT(cluster().run("--container box", "kill -SEGV $$"), exits(139, HasSubstr("SIGSEGV")));
  EXPECT_THAT(docker("n1").containers(), IsEmpty());
  unsetenv("API_TOKEN");
  unsetenv("LD_LIBRARY_PATH");
}

TEST_F(Container, TakesTheEntrypointAndArgumentsAndExplainsMistakes) {
  start({.nodes = 1});
  EXPECT_THAT(run_with(words("--container greeter -- --you")), prints("hello there --you\n"));
  EXPECT_THAT(run_with({"--container", "greeter", "--container-arg", "--entrypoint=/bin/sh", "--container-arg",
                        "-e HOME=/a b", "--", "-c", "echo $HOME"}),
              prints("/a b\n"));
  EXPECT_THAT(run_with(words("--container box --container-arg=--net=host --container-arg=--ipc=host hostname")),
              prints("n1\n"));
  EXPECT_THAT(run_with(words("--container box nothing")),
              exits(127, HasSubstr("nothing in the image box on n1")));
  EXPECT_THAT(run_with(words("--container none true")),
              exits(125, HasSubstr("cannot pull the image none on n1")));
  EXPECT_THAT(run_with(words("--container box --container-arg --nonsense true")),
              exits(125, HasSubstr("unknown flag: --nonsense")));
  EXPECT_THAT(run_with(words("--container box --container-arg --pid=host true")),
              exits(125, HasSubstr("drop --pid")));
  EXPECT_THAT(docker("n1").containers(), IsEmpty());
  docker("n1").daemon().kill();
  EXPECT_THAT(run_with(words("--container box true")), exits(125, HasSubstr("Is the docker daemon running?")));
  EXPECT_THAT(cluster().events("job.cleanup_failed"), IsEmpty());
}

TEST_F(Container, AnImagesSettingsWinAndItsCachesLast) {
  start({.nodes = 1});
  must_run({"sh", "-ec",
            "cd image; mkdir -p etc root/.cache/pip; echo root:x:0:0::/root:/bin/sh >etc/passwd; "
            "echo NCCL_DEBUG=WARN >etc/nccl.conf; tar -cf ../furnished.tar ."});
  must_run(cluster().host("n1").command({"docker", "import", "--change",
                                         "ENV PATH=/bin OMP_NUM_THREADS=5 MASTER_ADDR=wrong A=image",
                                         "furnished.tar", "furnished"}));
  write_file("nccl.conf", "NCCL_DEBUG=INFO\nNCCL_IB_TC=106\n");
  std::filesystem::create_directory("site");
  std::filesystem::rename("nccl.conf", "site/nccl.conf");
  must_run(cluster().host("n1").command(words("mount -t overlay overlay -o lowerdir=site:/etc /etc")));
  setenv("A", "caller", 1);
  // NCCL_DEBUG comes from the image's nccl.conf, and the node's file supplies the rest.
  EXPECT_THAT(
      cluster().run("-n 2 --container furnished",
                    "echo $OMP_NUM_THREADS $A ${MASTER_ADDR#wrong} $NCCL_DEBUG $NCCL_IB_TC $HOME $(ulimit -s)"),
      prints(testing::MatchesRegex("(5 caller [^ ]+ 106 /root (65536|unlimited)\n){2}")));
  for (const char* image : {"box", "furnished"}) {
    EXPECT_THAT(cluster().run(fmt::format("--restart 1 --container {}", image),
                              fmt::format("mkdir -p ~/.cache/huggingface; cd ~/.cache/huggingface; "
                                          "ls {0} || ! touch {0}",
                                          image)),
                prints(fmt::format("{}\n", image)));
  }
  write_file("job", "#!/bin/sh\r\n");
  must_run(words("chmod 755 job"));
  EXPECT_THAT(run_with(words("--container box ./job")), exits(127, HasSubstr("Windows line ends")));
}

TEST_F(Container, InAnAllocationDockerIsAskedOnlyForItsGpus) {
  start({.nodes = 1});
  must_run(cluster().host("n1").command({"sh", "-ec", R"(for folder in /proc/driver /usr/local/bin; do
  mount -t tmpfs tmpfs $folder
done
touch /usr/local/bin/nvidia-ctk
for gpu in 0 1 2 3; do
  mkdir -p /proc/driver/nvidia/gpus/$gpu
  printf 'GPU UUID: GPU-%s\nDevice Minor: 9%s\n' $gpu $gpu >/proc/driver/nvidia/gpus/$gpu/information
done)"}));
  // There is no GPU to give, so this fake client only records the request.
  std::filesystem::rename("bin/docker", "bin/real-docker");
  install_script("docker", R"(for word; do
  shift
  case $word in --gpus*) echo "$word" >>asked ;; --ulimit=memlock*) ;; *) set -- "$@" "$word" ;; esac
done
exec real-docker "$@")");
  EXPECT_THAT(run(cluster().host("head").command(words("env SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=3,1 score run "
                                                       "--container box --container-arg=--gpus=all") +
                                                 shell_job("echo $CUDA_VISIBLE_DEVICES"))),
              prints("1,0\n"));
  EXPECT_EQ(contents("asked"), "--gpus=\"device=GPU-1,GPU-3\"\n");
}

TEST_F(Container, ADaemonThatIsRootLendsNobodyItsRights) {
  start({.nodes = 1, .admitted = {"nobody", "daemon"}});
  const Words job = words("score run --container box") + Words{"--cleanup", "id -u >tidier"} +
                    shell_job("id -u >/dev/stdout");
  const Host& head = cluster().host("head");
  EXPECT_THAT(run(head.command(as_nobody(job))), prints("65534\n"));
  EXPECT_EQ(contents("tidier"), "65534\n");
  EXPECT_THAT(run(head.command(words("setpriv --reuid daemon --regid daemon --clear-groups") + job)),
              exits(125, HasSubstr("permission denied while trying to connect to the Docker daemon")));
}

TEST_F(Container, AStopNeedsNoDockerdAndALateContainerRunsNothing) {
  start({.nodes = 1, .watch = {R"(kill_timeout = "2s")"}});
  const int job = submit_writers("");
  journal().await_writers(0, 2);
  docker("n1").daemon().signal(SIGSTOP);
  EXPECT_THAT(cluster().score("cancel {}", job), exits(0));
  EXPECT_THAT(cluster().score("wait {}", job), exits(130));
  EXPECT_THAT(on("n1", "scentry"), IsEmpty());
  EXPECT_THAT(cluster().await_event("job.cleanup_failed").message, HasSubstr("stopped containers"));
  docker("n1").daemon().signal(SIGCONT);
  await_no_container("n1");

  // This fake client records its arguments and sleeps. The test later runs the real client with them, out of
  // the keeper's reach.
  std::filesystem::rename("bin/docker", "bin/real-docker");
  install_script("docker", R"([ "$1" = run ] || exec real-docker "$@"
env >asked; for word; do printf '%s\0' "$word"; done >arguments; touch waiting; exec sleep 600)");
  const int late = cluster().submit("--container box", "touch ran");
  await_file("waiting");
  EXPECT_THAT(cluster().score("cancel {}", late), exits(0));
  EXPECT_THAT(cluster().score("wait {}", late), exits(130));
  EXPECT_THAT(run(cluster().host("n1").command(
                  {"sh", "-c", "export $(grep ^SCORE_ENTRY asked); xargs -0 real-docker <arguments"})),
              exits(Not(0), HasSubstr("cannot reach its keeper")));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Container, OneThatStartsAfterTheLeaseHasLapsedWaitsForTheNext) {
  start({.nodes = 1, .node = absent_spare()});
  const Pids containerd = on("n1", "containerd");
  ASSERT_THAT(containerd, SizeIs(1));
  kill(containerd[0], SIGSTOP);
  const int job = cluster().submit("--container box --restart 1", "touch ran");
  await("Docker to be asked", [&] { return !docker("n1").containers().empty(); });
  cluster().daemon("scwatch").signal(SIGSTOP);
  await_text("logs/n1", "its ranks are frozen");
  kill(containerd[0], SIGCONT);
  // Docker's client is frozen too, and may not yet have asked for the container's start.
  docker("n1").client("start " + docker("n1").containers().at(0));
  await("the container to be held", [&] {
    const Pids entry = on("n1", "scentry");
    return entry.size() == 1 && inspect_process(entry[0]).value_or(ProcessInfo{}).state == 'T';
  });
  EXPECT_FALSE(std::filesystem::exists("ran"));
  cluster().daemon("scwatch").signal(SIGCONT);
  EXPECT_THAT(cluster().score("wait {}", job), exits(0));
  EXPECT_TRUE(std::filesystem::exists("ran"));
}

TEST_F(Container, PmiAndPmixReachIt) {
  const Path programs = sandbox().scratch / "programs";
  for (const char* program : {"mpi_ring", "open_mpi_ring"}) {
    if (!require(std::filesystem::exists(programs / program), "MPICH and Open MPI")) return;
    std::filesystem::copy_file(programs / program, program);
  }
  start({.nodes = 1});
  // The image borrows this machine's libraries.
  const Words image = words(
      "--container box --container-arg=-v/usr:/usr:ro "
      "--container-arg=-v/etc/alternatives:/etc/alternatives:ro");
  for (const char* options : {"-n 2 --mpi pmix", "-n 2"}) {
    EXPECT_THAT(run_with(image + words(options) + Words{"./open_mpi_ring"}),
                prints_lines({"rank 0 of 2: left 1, sum 1, 2 on this node",
                              "rank 1 of 2: left 0, sum 1, 2 on this node"}));
  }
  // There is only one rank, because two would talk over TCP, where Debian's MPICH often hangs in MPI_Finalize.
  EXPECT_THAT(run_with(image + words("--mpi pmi ./mpi_ring")), prints(HasSubstr("rank 0 of 1")));
}

}  // namespace
}  // namespace sc::test
