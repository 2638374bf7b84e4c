// scstack RANK... writes the stacks of a node's ranks to its standard output, as a NodeStacks. A keeper starts
// it, as the job's user and outside the job, so that it runs while the ranks are frozen. It closes its standard
// input when it has written all.
#include <csignal>
#include <deque>
#include <semaphore>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "scored/stack/rank_reader.hpp"

namespace sc {
namespace {

// The result must fit in one message.
constexpr std::size_t kMaxResultBytes = 8 * kMiB;

void keep_only_main_threads(pb::NodeStacks& stacks) {
  for (pb::RankStacks& rank : *stacks.mutable_ranks()) {
    if (rank.processes().empty()) continue;
    rank.mutable_processes()->DeleteSubrange(1, rank.processes_size() - 1);
    auto& threads = *rank.mutable_processes(0)->mutable_threads();
    threads.DeleteSubrange(1, threads.size() - 1);
    rank.set_remark("there was room only for its main thread");
  }
}

[[noreturn]] void write_stacks(const std::vector<RankTarget>& targets) {
  const auto deadline = std::chrono::steady_clock::now() + kStackReadLimit;
  std::deque<RankReader> readers;
  std::counting_semaphore<> finished(0);
  // Each rank has a thread, so that all are read at once, and one that is stuck holds up no other.
  for (int tracer = kFirstTracerFd; const RankTarget& target : targets) {
    std::thread([&reader = readers.emplace_back(target, tracer++), &finished] {
      reader.run();
      finished.release();
    }).detach();
  }
  for (std::size_t left = targets.size(); left > 0 && finished.try_acquire_until(deadline);) --left;

  pb::NodeStacks stacks;
  for (const RankReader& reader : readers) *stacks.add_ranks() = reader.so_far();
  if (stacks.ByteSizeLong() > kMaxResultBytes) keep_only_main_threads(stacks);
  (void)write_all(STDOUT_FILENO, stacks.SerializeAsString());
  close(STDIN_FILENO);
  // This ends the threads that are stuck, and any py-spy.
  kill(0, SIGKILL);
  _exit(0);
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const sc::Words arguments(argv + 1, argv + argc);
  if (arguments == sc::Words{"--version"})
    return sc::write_all(STDOUT_FILENO, "scstack " SCOREWATCH_VERSION "\n") ? 0 : sc::kExitFailure;
  std::vector<sc::RankTarget> targets;
  for (const std::string& argument : arguments) {
    if (const auto target = sc::RankTarget::parse(argument)) targets.push_back(*target);
  }
  if (!targets.empty() && getsid(0) == getpid()) sc::write_stacks(targets);
  (void)sc::write_all(STDERR_FILENO, "scstack: sckeeper starts this program; use `score stack JOB`\n");
  return sc::kExitUsage;
} catch (const std::exception&) {
  // The host is out of threads or memory. `score` says that the node gave no stacks.
  _exit(sc::kExitFailure);
}
