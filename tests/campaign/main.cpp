// campaign SEED FAULTS [3]: inflicts faults on a real cluster, one or two at a time, and checks it from
// outside. With the 3, three of the nodes run watchers on etcd, in place of one on the head.
//
// A long job that always restarts records when its processes run, and must never overlap with itself or be
// lost. In each round a short job, which may not restart, ends in the middle of the fault, and must deliver its
// exit code and every line. The seed fixes the faults and their lengths, though not the kernel's timing.
#include <algorithm>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "tests/campaign/faults.hpp"
#include "tests/cluster/harness/journal.hpp"
#include "tests/cluster/harness/memory.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr Duration kTimeout = 400ms;
// Each of the three ranks writes to the journal, and so does its daemonized child.
constexpr std::size_t kWriters = 6;
constexpr int kLinesPerRank = 400;
// Only a campaign of this many faults spends a minute on filling the watcher's history. A shorter one must
// allow for the memory that the growing history takes.
constexpr int kFaultsOfLongCampaign = 1000;
constexpr int kFaultsBetweenFootprints = 100;
// At three events each, this gives more jobs and more events than the watcher keeps.
constexpr int kJobsThatFillHistory = 4000;

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

struct Footprint {
  explicit Footprint(pid_t pid)
      : descriptors(std::ssize(list_folder(fmt::format("/proc/{}/fd", pid)))),
        resident_kib(static_cast<long>(resident_memory(pid) / kKiB)) {}

  long descriptors;
  long resident_kib;
};

class Campaign {
 public:
  Campaign(std::uint64_t seed, int watchers)
      : random_(seed),
        has_standbys_(watchers > 0),
        cluster_({.spares = 1,
                  .watchers = watchers,
                  .slots = 4,
                  .timeout = format_duration(kTimeout),
                  .watch = {R"(patience = "300ms")"}}) {}

  void run(int faults) {
    // After this, the watcher is never replaced, so that a leak would add up.
    run_until(std::min(faults, kFaultsOfLongCampaign) / 2, true);
    const bool is_long = faults >= kFaultsOfLongCampaign;
    if (is_long) fill_history();
    const std::string lasting = has_standbys_ ? fmt::format("scwatch@{}", kLastingNode) : "scwatch";
    const Footprint watcher(cluster_.daemon(lasting).pid());
    const Footprint node(cluster_.daemon(kLastingNode).pid());
    while (inflicted_ < faults) {
      run_until(std::min(faults, inflicted_ + kFaultsBetweenFootprints), false);
      fmt::print("scwatch has {} KiB resident\n", Footprint(cluster_.daemon(lasting).pid()).resident_kib);
    }
    fmt::print("{} faults and {} restarts, with no overlap, leftover process, lost job, exit code or line\n",
               inflicted_, restarts_);
    if (has_standbys_) fmt::print("{} takeovers\n", count_takeovers());
    // The records of failed jobs take about 2 MiB more than those that filled the history.
    const long allowed_kib = (is_long ? 3 : 8) * 1024L;
    // A watcher that has led or written a snapshot keeps the memory of two more copies of the store.
    check_growth(lasting, watcher, has_standbys_ ? 8 * allowed_kib : allowed_kib);
    check_growth(kLastingNode, node, allowed_kib);
  }

 private:
  std::ptrdiff_t count_takeovers() const {
    std::ptrdiff_t takeovers = -1;
    for (const std::string& box : cluster_.watchers()) {
      takeovers += std::ranges::count_if(lines(contents("logs/scwatch@" + box)), [](const std::string& line) {
        return contains(line, " leads, because");
      });
    }
    return takeovers;
  }

  // Inflicts faults until there have been `faults` in all. It starts a new long job now and then, which keeps
  // the journal small and the delay between restarts short.
  void run_until(int faults, bool may_replace_watcher) {
    while (inflicted_ < faults) {
      const Journal journal(fmt::format("journal-{}", inflicted_));
      const int job = cluster_.submit("-N 3 --restart always --stop-grace 50ms", journal.script("--daemonize"));
      Stamps writers = await_work(job, journal);
      for (int round = 0; round < 8 && inflicted_ < faults && cluster_.job(job).restarts < 3; ++round) {
        play_round(draw_faults(job, writers, may_replace_watcher));
        writers = await_work(job, journal);
      }
      cluster_.score("cancel {}", job);
      restarts_ += cluster_.await_job(job, "cancelled").restarts;
      cluster_.await_only_daemons();
      require(journal.overlaps().empty(), fmt::format("two attempts of job {} ran at once", job));
    }
  }

  Stamps await_work(int id, const Journal& journal) const {
    cluster_.await_all_up();
    if (has_standbys_) cluster_.await_watchers();
    const TimePoint since = boot_now();
    Stamps writers;
    await(fmt::format("job {} to be at work", id), [&] {
      const JobStatus job = cluster_.job(id);
      require(job.id == id && !job.exit_code, fmt::format("job {} was lost: {}", id, job.reason));
      writers = journal.writers(job.attempts - 1, since);
      return job.state == "running" && writers.size() == kWriters;
    });
    return writers;
  }

  // Draws the faults of one round. They strike different hosts, because two attempts can overlap if a keeper
  // and its scored both fail.
  std::vector<Fault> draw_faults(int job, const Stamps& writers, bool may_replace_watcher) {
    const Words placed = cluster_.job(job).nodes;
    // The leader's box is struck more often than the others.
    Words hosts = Words{has_standbys_ ? cluster_.await_leader() : "head"} + cluster_.nodes();
    std::vector<Fault> faults;
    for (auto count = 1 + random_() % 3 / 2; count > 0; --count) {
      const std::string host = hosts[random_() % hosts.size()];
      const auto rank = static_cast<int>(std::ranges::find(placed, host) - placed.begin());
      faults.push_back(draw_fault(random_, cluster_,
                                  {host, rank < std::ssize(placed) ? rank_process(writers, rank) : 0,
                                   may_replace_watcher, faults.empty()}));
      std::erase(hosts, host);
    }
    return faults;
  }

  void play_round(const std::vector<Fault>& faults) {
    const std::string go = fmt::format("go-{}", inflicted_);
    // If a rank fails while a peer is cut off, the watcher rightly blames the lost node, and the job does not
    // get the rank's exit code. So in such a round the rank succeeds.
    const auto cuts_off = [](const Fault& fault) { return fault.name.starts_with(kCutOff); };
    // A watcher that starts while a scored is away cannot tell that from a cut. A lone one waits longer for it.
    const bool hides_cause =
        has_standbys_ && faults.size() > 1 && std::ranges::any_of(faults, &Fault::restarts_watcher);
    const int code = hides_cause || std::ranges::any_of(faults, cuts_off) ? 0 : 42;
    Process short_job = cluster_.start_run(
        "-w n1,n2 --label --patience 1m", fmt::format("seq {0}; gate {2}; seq $(({0} + 1)) {1}; touch "
                                                      "{2}.$RANK; [ $RANK = 1 ] || {{ gate {2}.1; exit {3}; }}",
                                                      kLinesPerRank / 2, kLinesPerRank, go, code));
    for (const int rank : {0, 1}) short_job.await_out(fmt::format("{}: {}\n", rank, kLinesPerRank / 2));

    const auto pause = [this] { std::this_thread::sleep_for(Duration(random_() % kTimeout.count())); };
    for (const Fault& fault : faults) {
      fmt::print("{}: {}, {}\n", ++inflicted_, fault.host, fault.name);
      fault.inflict();
    }
    pause();
    touch(go);
    pause();
    for (const Fault& fault : faults) {
      pause();
      fault.mend();
    }
    const bool may_fail =
        std::ranges::any_of(faults, [](const Fault& fault) { return fault.ends_ranks && fault.host == "n2"; });
    check_short_job(short_job.wait(), code, may_fail);
  }

  static void check_short_job(const Outcome& outcome, int code, bool may_fail) {
    if (may_fail && outcome.code == kExitRuntime && contains(outcome.err, "n2")) return;
    require(outcome.code == code,
            fmt::format("the short job's exit code is {}: {}", outcome.code, outcome.err));
    for (const int rank : {0, 1}) {
      int expected = 1;
      for (const auto& line : lines(outcome.out)) {
        if (line.starts_with(std::to_string(rank)))
          require(line == fmt::format("{}: {}", rank, expected++), "a line is out of order: " + line);
      }
      const bool is_excused = may_fail && contains(outcome.err, "n2");
      require(expected > kLinesPerRank || is_excused,
              fmt::format("rank {}'s output ends before line {}: {}", rank, expected, outcome.err));
    }
  }

  // Fills the watcher's history with small jobs. It submits them in small batches, because the memory that a
  // long queue leaves free would hide a leak.
  void fill_history() {
    constexpr int kBatch = 20;
    for (int done = 0; done < kJobsThatFillHistory; done += kBatch) {
      const Outcome filled = cluster_.spawn("head", fmt::format("fill_queue {} 0", kBatch - 1)).wait();
      require(filled.code == 0, "a job was refused: " + filled.out);
      require(cluster_.run("", "true").code == 0, "a job failed with no fault");
    }
    cluster_.await_only_daemons();
  }

  void check_growth(const std::string& daemon, const Footprint& before, long allowed_kib) {
    const auto grown = [&] { return Footprint(cluster_.daemon(daemon).pid()); };
    await(daemon + " to close its descriptors", [&] { return grown().descriptors <= before.descriptors + 4; });
    const Footprint after = grown();
    fmt::print("{}, while it lasted: {} to {} descriptors, {} to {} KiB resident\n", daemon, before.descriptors,
               after.descriptors, before.resident_kib, after.resident_kib);
    require(!kMemoryCanBeJudged || after.resident_kib - before.resident_kib < allowed_kib,
            daemon + " has grown");
  }

  std::mt19937_64 random_;
  bool has_standbys_;
  Cluster cluster_;
  int inflicted_ = 0;
  int restarts_ = 0;
};

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  const int watchers = argc == 4 && std::string_view(argv[3]) == "3" ? 3 : 0;
  const bool has_both = argc == 3 || watchers > 0;
  const auto seed = has_both ? sc::parse_number<std::uint64_t>(argv[1]) : std::nullopt;
  const auto faults = has_both ? sc::parse_number<int>(argv[2]) : std::nullopt;
  if (!seed || !faults) {
    fmt::print(stderr, "usage: campaign SEED FAULTS [3]\n");
    return sc::kExitUsage;
  }

  return sc::test::run_on_hosts("campaign", {[&] {
                                  sc::test::Campaign(*seed, watchers).run(*faults);
                                  return 0;
                                }});
}
