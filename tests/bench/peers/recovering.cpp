// Compares the time from a fault until every rank runs again. Each rank writes one stamp when it starts, and
// then sleeps.
#include <algorithm>
#include <csignal>
#include <thread>

#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/peers/contest.hpp"
#include "tests/bench/peers/launchers.hpp"
#include "tests/bench/peers/works.hpp"
#include "tests/cluster/harness/journal.hpp"
#include "tests/cluster/harness/slurm.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr Duration kTimeout = 200ms;
// After this long the job is as it would be after hours: its nodes have their next spare keepers.
constexpr Duration kSettling = 1s;
constexpr int kMostNodesForPeers = 4;
constexpr int kMostSpoiledRounds = 40;
constexpr Duration kPeerLimit = 2min;

class Round {
 public:
  explicit Round(int ranks) : ranks_(static_cast<std::size_t>(ranks)) { write_file(kFile, ""); }

  static Words rank() { return {"scribe", kFile, "--once"}; }

  // Waits for the ranks to settle, calls `fault` at a random moment within `period`, and returns the time until
  // all ranks run again. `fault` returns the time at which it struck. The result is empty if the job had
  // already restarted before then.
  std::optional<Duration> recover_from(const std::function<TimePoint(const Stamps&)>& fault,
                                       Duration period) const {
    const Stamps first = await_stamps(ranks_);
    std::this_thread::sleep_for(kSettling + Duration(random_id() % static_cast<std::uint64_t>(period.count())));
    const TimePoint began = fault(first);
    const Stamps all = await_stamps(2 * ranks_);
    if (all[ranks_].time < began) return {};
    return std::ranges::max(all, {}, &Stamp::time).time - began;
  }

 private:
  static constexpr const char* kFile = "journal";

  // Waits for `count` stamps. It polls seldom, to leave the CPU to the recovery.
  static Stamps await_stamps(std::size_t count) {
    await(
        "the ranks to start",
        [&] {
          std::this_thread::sleep_for(100ms);
          return lines(contents(kFile)).size() >= count;
        },
        kPeerLimit);
    return Journal(kFile).read();
  }

  std::size_t ranks_;
};

TimePoint kill_a_rank(const Stamps& ranks) {
  const TimePoint now = boot_now();
  kill(ranks.back().pid, SIGKILL);
  return now;
}

// Returns a fault that cuts off n2. That node holds neither Slurm's batch script nor torchrun's rendezvous,
// whose loss those launchers would not survive.
std::function<TimePoint(const Stamps&)> cut_off_n2(Cluster& cluster) {
  return [&cluster](const Stamps& /*ranks*/) { return cluster.host("n2").cut_off(); };
}

void await_death_of_ranks() {
  await("the ranks to end", [] { return living(Journal().read()).empty(); }, kPeerLimit);
}

Duration needed(std::optional<Duration> time) {
  if (!time) throw std::runtime_error("the job restarted for no fault of the benchmark's: a false alarm");
  return *time;
}

std::optional<Duration> score_round(Cluster& cluster, int nodes,
                                    const std::function<TimePoint(const Stamps&)>& fault) {
  const Round round(nodes);
  const int job = cluster.submit(fmt::format("-N {} --restart 9", nodes), "exec " + shell_join(Round::rank()));
  const auto time = round.recover_from(fault, kTimeout / 8);
  const int restarts = cluster.job(job).restarts;
  cluster.score("cancel {}", job);
  cluster.await_job(job, "cancelled");
  return restarts == 1 ? time : std::nullopt;
}

Duration srun_loop_round(const Cluster& cluster, int nodes) {
  const Round round(nodes);
  const std::string step = shell_join(srun_on(nodes) + Words{"-K"} + Round::rank());
  Process loop(cluster.host("head").command({"sh", "-c", fmt::format("{0} || {0}", step)}));
  const Duration time = needed(round.recover_from(kill_a_rank, 100ms));
  kill_a_rank(Journal().read());
  loop.wait();
  return time;
}

Duration requeue_round(Cluster& cluster, int nodes) {
  const Round round(nodes);
  const Host& head = cluster.host("head");
  // An earlier round of any entrant may have left n2 marked as down.
  run(head.command(words("scontrol update nodename=n2 state=resume")));
  await_idle_slurm(cluster, kPeerLimit);
  const std::string job(trim(
      must_run(head.command(words(fmt::format("sbatch --parsable --requeue -o /dev/null -N {} --wrap", nodes)) +
                            Words{"srun " + shell_join(Round::rank())}))));
  const Duration time = needed(round.recover_from(cut_off_n2(cluster), 2s));
  cluster.host("n2").reconnect();
  must_run(head.command({"scancel", job}));
  signal_processes(living(Journal().read()), SIGKILL);
  return time;
}

Duration torchrun_round(Cluster& cluster, int nodes, int number) {
  const Round round(nodes);
  std::vector<Process> agents;
  const auto start_agent = [&](const std::string& node) {
    agents.emplace_back(cluster.host(node).command(torchrun_agent(nodes, number) + Round::rank()),
                        Streams{.log = "torchrun-" + node});
  };
  for (int node = 1; node <= nodes; ++node) start_agent(fmt::format("n{}", node));
  await("torchrun's ranks", [&] { return std::cmp_equal(Journal().read().size(), nodes); }, kPeerLimit);
  // The spare's agent waits for a place in the job, with PyTorch already loaded.
  start_agent(cluster.nodes().back());
  std::this_thread::sleep_for(5s);
  const Duration time = needed(round.recover_from(cut_off_n2(cluster), 5s));
  for (Process& agent : agents) {
    if (agent.running()) agent.kill();
  }
  signal_processes(living(Journal().read()), SIGKILL);
  cluster.host("n2").reconnect();
  return time;
}

}  // namespace

void compare_killed_rank(int nodes) {
  Cluster cluster(default_plan(nodes));
  start_lean_slurm(cluster);
  allocate_all(cluster);
  hold_contest(fmt::format("A rank is killed, until all {} run again", nodes),
               {{"Scorewatch", [&] { return needed(score_round(cluster, nodes, kill_a_rank)); }, 21},
                {"srun -K, in a loop", [&] { return srun_loop_round(cluster, nodes); }, 21}});
}

void compare_cut_node(int nodes) {
  ClusterPlan plan = default_plan(nodes);
  plan.spares = 1;
  plan.timeout = format_duration(kTimeout);
  Cluster cluster(plan);
  // Dozens of nodes on a few cores can starve each other for longer than the timeout. Such a false alarm spoils
  // a round, which is then repeated.
  int spoiled = 0;
  const auto ours = [&] {
    while (true) {
      cluster.await_all_up();
      const auto time = score_round(cluster, nodes, cut_off_n2(cluster));
      cluster.host("n2").reconnect();
      await_death_of_ranks();
      if (time || ++spoiled == kMostSpoiledRounds) return needed(time);
    }
  };
  std::vector<Entrant> entrants{{"Scorewatch", ours, 40}};
  int torch_rounds = 0;
  if (nodes <= kMostNodesForPeers) {
    start_lean_slurm(cluster, true);
    entrants.push_back({"Slurm, requeueing", [&] { return requeue_round(cluster, nodes); }, 3});
    entrants.push_back({"torchrun", [&] { return torchrun_round(cluster, nodes, torch_rounds++); }, 3});
  }
  hold_contest(
      fmt::format("A node is cut off, until all {} ranks run again, at a timeout of {}", nodes, plan.timeout),
      entrants);
  fmt::print("  {} of our rounds had a false alarm too, and were repeated\n", spoiled);
}

}  // namespace sc::test
