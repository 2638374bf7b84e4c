// Times three watchers on their own etcd, at default settings: what the loss of a box costs, what saturated
// disks cost, and how launch time and idle memory compare with one watcher on SQLite.
//
//   sudo scripts/bench takeover [ROUNDS]
#include <poll.h>

#include <algorithm>
#include <random>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "tests/bench/cpu_meter.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/box_faults.hpp"
#include "tests/cluster/harness/journal.hpp"
#include "tests/cluster/harness/memory.hpp"
#include "tests/cluster/harness/program.hpp"

namespace sc::test {
namespace {

constexpr Duration kSaturatedFor = 30s;
constexpr Duration kIdleFor = 20s;

// The jobs that must not stand still are leased, or nothing could freeze them.
ClusterPlan three_boxes(int watchers = 3) {
  return {.watchers = watchers, .slots = 4, .timeout = "3s", .node = absent_spare()};
}

Duration time_launch(const Cluster& cluster, const std::string& options) {
  const TimePoint began = boot_now();
  Process job = cluster.start_run(options, "true");
  // Process::wait() looks only now and then, which is too coarse here.
  const Fd exit = open_pidfd(job.pid());
  pollfd ended{exit.get(), POLLIN, 0};
  poll(&ended, 1, 2min / 1ms);
  const Duration taken = boot_now() - began;
  const Outcome outcome = job.wait();
  if (outcome.code != 0) throw std::runtime_error("a new job failed: " + outcome.err);
  return taken;
}

std::size_t lapsed_leases(const Cluster& cluster) {
  std::size_t lapsed = 0;
  for (const std::string& node : cluster.nodes()) {
    for (const std::string& line : lines(contents("logs/" + node)))
      lapsed += contains(line, "its lease ran out") ? 1U : 0U;
  }
  return lapsed;
}

// The worst of each figure over the rounds.
struct LossFigures {
  Duration standstill{}, new_job{}, shrunk{}, grown{};
};

struct Leading {
  std::string name;
  bool watchers, etcd;
};

void lose_a_box(Cluster& cluster, const BoxFault& fault, const Leading& leading, LossFigures& worst) {
  static int rounds = 0;
  static std::minstd_rand random(std::random_device{}());
  cluster.await_watchers();
  cluster.await_all_up();
  const std::string leader = cluster.await_leader();
  const std::string box = leading.watchers ? leader : watchers_but(cluster, leader).substr(0, 2);
  const std::string others = watchers_but(cluster, box);
  lead_etcd(cluster, leading.etcd ? box : others.substr(0, 2));
  const Journal healthy(fmt::format("healthy-{}", ++rounds));
  const Journal elastic(fmt::format("elastic-{}", rounds));
  const int bystander = cluster.submit("--restart 1 -w " + others, healthy.script());
  const int victim = cluster.submit("-N 2:3 --restart 1 --grow-after 1s", elastic.script());
  healthy.await_writers(0, 2);
  elastic.await_writers(0, 3);
  // The fault comes at any point between two heartbeats.
  std::this_thread::sleep_for(1ms * (random() % 375));

  const TimePoint failed = boot_now();
  fault.inflict(cluster, box);
  time_launch(cluster, "-w " + others);
  worst.new_job = std::max(worst.new_job, boot_now() - failed);
  const TimePoint shrunk = elastic.await_writers(1, 2).back().time;
  worst.shrunk = std::max(worst.shrunk, shrunk - failed);
  const TimePoint mended = boot_now();
  fault.mend(cluster, box);
  Stamps grown;
  await("the job to have all three nodes", [&] {
    grown = elastic.writers(cluster.job(victim).attempts - 1, mended);
    return grown.size() == 3;
  });
  worst.grown = std::max(worst.grown, grown.back().time - mended);
  healthy.await_progress(0, 2);
  worst.standstill = std::max(worst.standstill, healthy.longest_silence(failed));
  for (const int job : {bystander, victim}) {
    cluster.score("cancel {}", job);
    cluster.await_job(job, "cancelled");
  }
  if (!elastic.overlaps().empty()) throw std::runtime_error("two attempts ran at once");
}

int measure_losses(int rounds) {
  Cluster cluster(three_boxes());
  fmt::print(
      "The loss of one of three boxes, in ms, as the worst of {}\n{:<12}{:<10}{:>12}{:>10}{:>10}{:>10}\n",
      count_of(static_cast<std::size_t>(rounds), "round"), "Fault", "It leads", "Standstill", "New job",
      "Shrunk", "Grown");
  for (const BoxFault& fault : box_faults()) {
    for (const Leading& leading : {Leading{"both", true, true},
                                   {"watchers", true, false},
                                   {"etcd", false, true},
                                   {"neither", false, false}}) {
      LossFigures worst;
      for (int round = 0; round < rounds; ++round) lose_a_box(cluster, fault, leading, worst);
      fmt::print("{:<12}{:<10}{:>12.0f}{:>10.0f}{:>10.0f}{:>10.0f}\n", fault.name, leading.name,
                 milliseconds(worst.standstill), milliseconds(worst.new_job), milliseconds(worst.shrunk),
                 milliseconds(worst.grown));
    }
  }
  return 0;
}

int measure_long_queue() {
  constexpr int kJobs = 10'000;
  Cluster cluster(three_boxes());
  const std::string leader = cluster.await_leader();
  const Journal journal;
  cluster.submit("--restart 1 -w " + watchers_but(cluster, leader), journal.script());
  // This job fits only once the first has ended, so all the others queue behind it.
  cluster.submit("-n 12", "true");
  const TimePoint began = boot_now();
  if (cluster.spawn("head", fmt::format("fill_queue {} 4000", kJobs)).wait(5min).code != 0) return kExitFailure;
  const Duration filling = boot_now() - began;
  const TimePoint failed = boot_now();
  cluster.host(leader).power_off();
  cluster.await_leader(leader);
  journal.await_progress(0, 2, 3s);
  fmt::print("\nWith {} jobs queued in {:.1f} s, the leader's box is powered off\n", kJobs,
             milliseconds(filling) / 1000);
  fmt::print("  a job elsewhere stands still for {:.0f} ms\n", milliseconds(journal.longest_silence(failed)));
  return 0;
}

int measure_saturated_disks() {
  const Cluster cluster(three_boxes());
  // The ranks' own stamps must not wait for the disk.
  const Journal journal("/dev/shm/journal");
  cluster.submit("-N 2 --restart 1", journal.script());
  journal.await_writers(0, 2);
  const std::size_t elections = cluster.events("watcher.elected").size();
  const TimePoint began = boot_now();
  std::vector<Process> writers;
  for (const std::string& box : cluster.watchers()) {
    writers.emplace_back(
        words(fmt::format("timeout {} sh -c", kSaturatedFor / 1s)) +
        Words{fmt::format(
            "while dd if=/dev/zero of=state/checkpoint-{} bs=1M count=2000 conv=fsync status=none; do :; done",
            box)});
  }
  Duration slowest{};
  while (boot_now() < began + kSaturatedFor) {
    slowest = std::max(slowest, time_launch(cluster, "-N 3"));
    std::this_thread::sleep_for(500ms);
  }
  fmt::print(
      "\nEach box writes and syncs files of 2 GB for {}\n  a job stands still for {:.0f} ms, with {} run out "
      "and "
      "{}; the slowest launch takes {:.0f} ms\n",
      format_duration(kSaturatedFor), milliseconds(journal.longest_silence(began)),
      count_of(lapsed_leases(cluster), "lease"),
      count_of(cluster.events("watcher.elected").size() - elections, "takeover"), milliseconds(slowest));
  for (Process& writer : writers) writer.wait(2min);
  return 0;
}

int measure_costs(int watchers) {
  Cluster cluster(three_boxes(watchers));
  std::vector<Duration> launches(41);
  std::ranges::generate(launches, [&] { return time_launch(cluster, "-N 3"); });
  std::ranges::sort(launches);
  fmt::print("\n{}\n  launch on 3 nodes: median {:.0f} ms, quartiles {:.0f} and {:.0f}\n",
             watchers == 0 ? "One watcher on SQLite" : "Three watchers on etcd",
             milliseconds(percentile(launches, 50)), milliseconds(percentile(launches, 25)),
             milliseconds(percentile(launches, 75)));
  std::map<std::string, pid_t> daemons{{"scored", cluster.daemon("n1").pid()}};
  if (watchers == 0) daemons["scwatch"] = cluster.daemon("scwatch").pid();
  for (const std::string& box : cluster.watchers()) {
    daemons["scwatch on " + box] = cluster.daemon("scwatch@" + box).pid();
    daemons["etcd on " + box] = cluster.etcd_on(box);
  }
  std::map<std::string, CpuMeter> meters;
  for (const auto& [name, pid] : daemons) meters.try_emplace(name, pid);
  std::this_thread::sleep_for(kIdleFor);
  for (const auto& [name, pid] : daemons) {
    fmt::print("  idle {}: {:.1f} MiB resident, {:.2f}% of a core\n", name,
               static_cast<double>(resident_memory(pid)) / kMiB, meters.at(name).percent());
  }
  return 0;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto rounds = count_argument(argc, argv, "ROUNDS", 3);
  if (!rounds) return sc::kExitUsage;
  return run_on_hosts("takeover_bench",
                      {[] { return measure_costs(0); }, [] { return measure_costs(3); }, measure_long_queue,
                       measure_saturated_disks, [&] { return measure_losses(*rounds); }});
}
