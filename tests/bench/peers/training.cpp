// Compares the time from a fault until every rank of a PyTorch 2 job has made an optimizer step again.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/peers/contest.hpp"
#include "tests/bench/peers/works.hpp"
#include "tests/cluster/harness/journal.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr const char* kPython = SCOREWATCH_SOURCE_DIR "/build/pytorch/bin/python";
constexpr Duration kTrainingLimit = 2min;
constexpr int kTrainingRounds = 3;
// Standbys that give way to the job take up to twenty times as long as a cold start.
constexpr Duration kSlowestImports = 70s;
constexpr int kBusySteps = 4000;

// Holds the hosts of one contest. Its fault is the loss of n2 if there is a spare, and else a killed rank.
class Training {
 public:
  Training(int nodes, bool loses_node) : nodes_(nodes), loses_node_(loses_node), cluster_(plan()) {}

  Duration under_score(bool is_warm) {
    write_file("journal", "");
    cluster_.await_all_up();
    const int job = std::stoi(cluster_
                                  .score("run --detach -N {} --restart 9 {} -- {} {}", nodes_,
                                         is_warm ? "--warm" : "", kPython, script())
                                  .out);
    await_steps(1);
    // A job that has run for a while has its standbys. Their lists may have grown until the first step.
    if (is_warm) std::this_thread::sleep_for(kSlowestImports);
    const Duration time = recover();
    if (cluster_.job(job).restarts != 1) throw std::runtime_error("the job did not restart exactly once");
    if (loses_node_) cluster_.host("n2").reconnect();
    cluster_.score("cancel {}", job);
    cluster_.await_only_daemons();
    return time;
  }

  // Times a run of steps without pauses, at whose beginning the standbys start their imports.
  Duration time_busy_steps(bool is_warm) {
    write_file("journal", "");
    cluster_.score("run --detach -N {} --restart 9 {} -- {} {} {}", nodes_, is_warm ? "--warm" : "", kPython,
                   script(), kBusySteps);
    const Stamps stamps = await_steps(2);
    cluster_.await_only_daemons();
    return std::ranges::max(stamps, {}, &Stamp::time).time - std::ranges::min(stamps, {}, &Stamp::time).time;
  }

  Duration under_torchrun() {
    write_file("journal", "");
    const Words agent = words(fmt::format(
        "{} -m torch.distributed.run --nnodes {} --max-restarts 9 --monitor-interval 0.01 --rdzv-backend c10d "
        "--rdzv-endpoint n1:{} --rdzv-conf keep_alive_interval=1,keep_alive_max_attempt=3,last_call_timeout=1 "
        "{}",
        kPython, nodes_, ++port_, script()));
    std::vector<Process> agents;
    const auto start_agent = [&](const std::string& node) {
      agents.emplace_back(cluster_.host(node).command(agent), Streams{.log = "torchrun-" + node});
    };
    for (int node = 1; node <= nodes_; ++node) start_agent(fmt::format("n{}", node));
    await_steps(1);
    if (loses_node_) start_agent(cluster_.nodes().back());
    await_rest();
    const Duration time = recover();
    for (const Process& process : agents) signal_processes(descendants_of({process.pid()}), SIGKILL);
    for (Process& process : agents) {
      if (process.running()) process.kill();
    }
    if (loses_node_) cluster_.host("n2").reconnect();
    return time;
  }

 private:
  static std::string script() { return sandbox().scratch / "programs/torch_steps.py"; }
  static void await_rest() { std::this_thread::sleep_for(12s); }

  ClusterPlan plan() const {
    ClusterPlan plan = default_plan(nodes_);
    plan.spares = loses_node_ ? 1 : 0;
    plan.timeout = "200ms";
    return plan;
  }

  // Waits until each rank has made its first step in this many attempts. It polls seldom, to leave them the
  // CPU.
  Stamps await_steps(int attempts) const {
    const auto have_stepped = [&] {
      std::this_thread::sleep_for(200ms);
      return std::ssize(lines(contents("journal"))) >= std::ptrdiff_t{attempts} * nodes_;
    };
    await("a first step", have_stepped, kTrainingLimit);
    return Journal().read();
  }

  Duration recover() {
    const Stamps first = Journal().read();
    std::this_thread::sleep_for(Duration(random_id() % Duration(1s).count()));
    const TimePoint began = loses_node_ ? cluster_.host("n2").cut_off() : boot_now();
    if (!loses_node_) kill(std::ranges::max(first, {}, &Stamp::rank).pid, SIGKILL);
    return std::ranges::max(await_steps(2), {}, &Stamp::time).time - began;
  }

  int nodes_;
  bool loses_node_;
  Cluster cluster_;
  int port_ = 29400;
};

void compare_training(std::string_view fault, int nodes, bool loses_node) {
  setenv("OMP_NUM_THREADS", "1", 1);
  // With the store that it shares by default, torchrun waits in vain for an agent that has joined late.
  setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1", 1);
  Training training(nodes, loses_node);
  hold_contest(fmt::format("{}, until all {} ranks of a DDP job have made a step again", fault, nodes),
               {{"Scorewatch --warm", [&] { return training.under_score(true); }, kTrainingRounds},
                {"Scorewatch", [&] { return training.under_score(false); }, kTrainingRounds},
                {"torchrun", [&] { return training.under_torchrun(); }, kTrainingRounds}});
}

}  // namespace

void compare_training_beside_imports(int nodes) {
  setenv("OMP_NUM_THREADS", "1", 1);
  Training training(nodes, false);
  hold_contest(fmt::format("{} steps of a DDP job that keeps {} cores busy", kBusySteps, nodes),
               {{"While standbys import", [&] { return training.time_busy_steps(true); }, 5},
                {"Without --warm", [&] { return training.time_busy_steps(false); }, 5}});
}

void compare_training_after_kill(int nodes) { compare_training("A rank is killed", nodes, false); }
void compare_training_after_loss(int nodes) { compare_training("A node is cut off", nodes, true); }

}  // namespace sc::test
