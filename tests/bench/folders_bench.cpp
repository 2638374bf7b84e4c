// Measures how quickly --keep makes a large checkpoint safe, against rsync over ssh, and what many files cost.
//
//   sudo scripts/bench folders [MEGABYTES]
#include <algorithm>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/memory.hpp"
#include "tests/cluster/harness/own_disks.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/ssh.hpp"

namespace sc::test {
namespace {

constexpr int kDefaultMegabytes = 2000;
constexpr int kRounds = 3;
constexpr Duration kPatience = 10min;

class FolderBench {
 public:
  FolderBench() : cluster_({.nodes = 2, .timeout = "3s", .start = false}) {
    use_own_disks(cluster_);
    start_ssh(cluster_);
    // rsync needs a login that prints nothing.
    touch("n2/home/.bashrc");
    cluster_.start_all();
  }

  // Runs a script in n1's project, and returns how long it took. Earlier writes are on the disk before it
  // starts.
  Duration time_on_n1(const std::string& script) {
    sync();
    const TimePoint began = boot_now();
    const Outcome outcome = in_project(cluster_, "n1", {"sh", "-ec", script}).wait(kPatience);
    if (outcome.code != 0) throw std::runtime_error(outcome.err);
    return boot_now() - began;
  }

  void start_job() {
    time_on_n1("score run --detach -w n1 --keep out -- sh -c 'touch $TEST/started; exec sleep 3600'");
    await_file("started");
    remove_tree("started");
    ++job_;
  }

  // Moves "new" into the kept folder, and returns how long it took until a generation had it.
  Duration time_until_safe() {
    const Duration moving = time_on_n1("mv new out/new");
    const TimePoint began = boot_now();
    for (Status status; status.job(job_).generation == 0; status = cluster_.status()) {
      if (boot_now() > began + kPatience)
        throw std::runtime_error("no generation: " + status.job(job_).folder_trouble);
      for (const NodeStatus& node : status.nodes) {
        for (const PathStatus& path : node.paths)
          slowest_heartbeat_ms_ = std::max(slowest_heartbeat_ms_, path.rtt_ms);
      }
      std::this_thread::sleep_for(100ms);
    }
    return moving + boot_now() - began;
  }

  // Ends the job, and leaves "new" as it was before time_until_safe().
  void end_job() {
    time_on_n1(fmt::format("score cancel {0}; score wait {0} || true; mv out/new new", job_));
    must_run({"sh", "-c", "rm -rf disks/n?/copies/*/*/*"});
  }

  pid_t copier() const {
    for (const pid_t pid : cluster_.host("n1").processes()) {
      if (inspect_process(pid).value_or(ProcessInfo{}).name == "sccopy") return pid;
    }
    throw std::runtime_error("no sccopy runs");
  }

  Cluster& cluster() { return cluster_; }
  double slowest_heartbeat_ms() const { return slowest_heartbeat_ms_; }

 private:
  Cluster cluster_;
  int job_ = 0;
  double slowest_heartbeat_ms_ = 0;
};

void print_times(std::string_view what, std::vector<Duration> times) {
  std::ranges::sort(times);
  fmt::print("  {}: {} ({} to {})\n", what, format_duration(percentile(times, 50)),
             format_duration(times.front()), format_duration(times.back()));
}

std::uint64_t bytes_read_by(pid_t pid) {
  return std::stoull(words(lines(contents(fmt::format("/proc/{}/io", pid))).at(0)).at(1));
}

Duration cpu_time_of(pid_t pid) {
  return Duration(std::stoll(contents(fmt::format("/proc/{}/schedstat", pid))));
}

void print_idle_cost(pid_t copier) {
  constexpr Duration kIdleTime = 15s;
  std::this_thread::sleep_for(1s);
  const std::uint64_t bytes = bytes_read_by(copier);
  const Duration cpu = cpu_time_of(copier);
  std::this_thread::sleep_for(kIdleTime);
  fmt::print("  unchanged for {}: sccopy read {} bytes, with its messages, and took {:.2f}% of a core\n",
             format_duration(kIdleTime), bytes_read_by(copier) - bytes,
             100 * milliseconds(cpu_time_of(copier) - cpu) / milliseconds(kIdleTime));
}

int measure_checkpoint(int megabytes) {
  FolderBench bench;
  const pid_t sender = bench.cluster().daemon("n1").pid();
  const pid_t receiver = bench.cluster().daemon("n2").pid();
  const std::uint64_t idle = resident_memory(sender) + resident_memory(receiver);
  bench.time_on_n1(fmt::format("head -c {}MB /dev/urandom > new", megabytes));
  fmt::print("A checkpoint of {} MB; the median of {} rounds, and the range:\n", megabytes, kRounds);
  std::map<std::string, std::vector<Duration>> times;
  std::uint64_t copier_peak = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (const std::string command : {"rsync", "rsync --fsync"}) {
      times[command].push_back(bench.time_on_n1(command + " new n2:$PWD/"));
      remove_tree(project_on("n2") / "new");
    }
    bench.start_job();
    times["--keep"].push_back(bench.time_until_safe());
    copier_peak = std::max(copier_peak, peak_memory(bench.copier()));
    if (round == 0) print_idle_cost(bench.copier());
    bench.end_job();
  }
  for (const auto& [what, samples] : times) print_times(what, samples);
  fmt::print("  extra memory: {} in sccopy, and {} in both scoreds\n", format_size(copier_peak),
             format_size(peak_memory(sender) + peak_memory(receiver) - idle));
  const std::string logs = bench.cluster().daemon("n1").err() + bench.cluster().daemon("n2").err();
  fmt::print("  slowest heartbeat seen: {:.0f} ms; nodes lost: {}; stalls logged: {}\n",
             bench.slowest_heartbeat_ms(), bench.cluster().events("node.lost").size(),
             contains(logs, "stall") ? "some" : "none");
  return 0;
}

int measure_small_files(int files) {
  FolderBench bench;
  bench.time_on_n1(
      fmt::format("for d in $(seq {}); do mkdir -p new/$d; head -c 1024000 /dev/urandom | "
                  "split -a 3 -b 1024 - new/$d/; done",
                  files / 1000));
  fmt::print("{} files of 1 KiB:\n", files);
  std::vector<Duration> times;
  for (int round = 0; round < kRounds; ++round) {
    bench.start_job();
    times.push_back(bench.time_until_safe());
    if (round == 0) {
      fmt::print("  sccopy took {} of CPU time and {} of memory\n",
                 format_duration(cpu_time_of(bench.copier())), format_size(peak_memory(bench.copier())));
      print_idle_cost(bench.copier());
    }
    bench.end_job();
  }
  print_times("safe after", times);
  return 0;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto megabytes = count_argument(argc, argv, "MEGABYTES", kDefaultMegabytes);
  if (!megabytes) return sc::kExitUsage;
  return run_on_hosts("folders_bench", {[&] { return measure_checkpoint(*megabytes); },
                                        [] { return measure_small_files(10'000); },
                                        [] { return measure_small_files(100'000); }});
}
