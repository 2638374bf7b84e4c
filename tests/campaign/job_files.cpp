// Runs the job files in conf/jobs that need no GPU, as they are shipped. In each it kills a process, and waits
// for the job to answer again. It is not part of the tests, since its programs take gigabytes.
//
//   job_file_campaign pytorch|ray|llama-rpc...
//
// The programs must be in $PATH: for pytorch a python3 with PyTorch 2, for ray one with Ray, and for llama-rpc
// one with gguf, beside a llama.cpp that was built with -DGGML_RPC=ON.
#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/text/units.hpp"
#include "libbase/time/clock.hpp"
#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr Duration kSlowStart = 5min;

constexpr const char* kTrainer = R"(import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
os.makedirs("out", exist_ok=True)
while True:
    total = torch.ones(1)
    dist.all_reduce(total)
    print(f"step of attempt {os.environ['SCORE_RESTART_COUNT']} on {int(total)} ranks")
    time.sleep(0.2)
)";

constexpr const char* kRayProgram = R"(import os, socket, time, ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode
ray.init()
host = ray.remote(lambda: socket.gethostname())
hosts = ray.get([host.options(scheduling_strategy=OnNode(node["NodeID"], False)).remote() for node in ray.nodes()])
print("attempt", os.environ["SCORE_RESTART_COUNT"], "ran on", *sorted(hosts))
if os.environ["SCORE_RESTART_COUNT"] == "0":
    time.sleep(600)
)";

Process start_file(const Cluster& cluster, std::string_view name, std::string_view options = "") {
  return cluster.spawn(
      "head", fmt::format("score run --file {}/conf/jobs/{}.toml {}", SCOREWATCH_SOURCE_DIR, name, options),
      {.log = "score"});
}

void kill_named(const Host& host, std::string_view name) {
  for (const pid_t pid : host.processes_but_spare()) {
    if (!inspect_process(pid).value_or(ProcessInfo{}).name.starts_with(name)) continue;
    kill(pid, SIGKILL);
    return;
  }
  throw std::runtime_error(fmt::format("no {} runs on {}", name, host.name()));
}

void report_recovery(const Cluster& cluster, std::string_view name, TimePoint killed) {
  fmt::print("{}: answered again {} after the kill\n{}\n", name, format_duration(boot_now() - killed),
             cluster.score("why 1").out);
}

void await_output(const Process& job, std::string_view text) {
  await(text, [&] { return contains(job.out(), text); }, kSlowStart);
}

void run_pytorch() {
  Cluster cluster({.timeout = "3s"});
  std::filesystem::create_directory("project");
  write_file("project/train.py", kTrainer);
  Process job(cluster.host("head").command(words(fmt::format(
      "env -C project score run --gpus-per-rank 0 --file {}/conf/jobs/pytorch.toml", SCOREWATCH_SOURCE_DIR))));
  await_output(job, "step of attempt 0 on 3 ranks");
  const TimePoint killed = boot_now();
  kill_named(cluster.host("n2"), "python");
  await_output(job, "step of attempt 1 on 3 ranks");
  report_recovery(cluster, "pytorch", killed);
}

void run_ray() {
  Cluster cluster({.timeout = "10s", .start = false});
  // Ray keeps its sockets in a folder that must be each host's own, and must have a short name.
  for (const std::string& node : cluster.nodes())
    must_run(cluster.host(node).command(words("mount -t tmpfs tmpfs /mnt")));
  setenv("RAY_TMPDIR", "/mnt", 1);
  setenv("RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES", "100000000", 1);
  cluster.start_all();
  write_file("app.py", kRayProgram);
  Process job = start_file(cluster, "ray");
  await_output(job, "attempt 0 ran on n1 n2 n3");
  const TimePoint killed = boot_now();
  kill_named(cluster.host("n2"), "raylet");
  await_output(job, "attempt 1 ran on n1 n2 n3");
  report_recovery(cluster, "ray", killed);
  if (const int code = job.wait(kSlowStart).code; code != 0)
    throw std::runtime_error(fmt::format("it ended with {}", code));
  cluster.await_only_daemons();
}

void run_llama() {
  Cluster cluster({.timeout = "3s"});
  must_run({"python3", SCOREWATCH_SOURCE_DIR "/tests/programs/tiny_llama.py", "tiny.gguf"});
  setenv("MODEL", "tiny.gguf", 1);
  const Process job = start_file(cluster, "llama-rpc");
  const auto answers = [&] {
    const Words ask{"curl",
                    "-sf",
                    "--noproxy",
                    "*",
                    "127.0.0.1:8080/completion",
                    "-d",
                    R"({"prompt": "ab", "n_predict": 4, "ignore_eos": true, "grammar": "root ::= [ab]{9}"})"};
    return contains(run(cluster.host("n3").command(ask)).out, R"("tokens_predicted":4)");
  };
  await("the server to answer", answers, kSlowStart);
  if (!contains(must_run(cluster.host("n2").command(words("ss -tn state established"))), ":50052"))
    throw std::runtime_error("the server does not use the back end on n2");
  const TimePoint killed = boot_now();
  kill_named(cluster.host("n2"), "ggml-rpc");
  cluster.await_event("job.restarted");
  await("the server to answer again", answers, kSlowStart);
  report_recovery(cluster, "llama-rpc", killed);
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> runs{
      {"pytorch", sc::test::run_pytorch}, {"ray", sc::test::run_ray}, {"llama-rpc", sc::test::run_llama}};
  std::vector<std::function<int()>> parts;
  for (const std::string& name : sc::Words(argv + 1, argv + argc)) {
    if (runs.contains(name))
      parts.emplace_back([run = runs.at(name)] {
        run();
        return 0;
      });
  }
  if (parts.empty() || std::ssize(parts) != argc - 1) {
    fmt::print(stderr, "usage: job_file_campaign pytorch|ray|llama-rpc...\n");
    return sc::kExitUsage;
  }
  return sc::test::run_on_hosts("job_file_campaign", parts);
}
