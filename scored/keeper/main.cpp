// The main file of sckeeper, the keeper. scored starts one for each attempt. It holds the ranks and their
// lease, so both outlast scored. It must get the CPU within a quarter of the timeout, and so links as little as
// it can.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/os/account.hpp"
#include "libbase/os/process.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/keeper/keeper.hpp"
#include "scored/keeper/warm/waiting_room.hpp"

namespace sc {
namespace {

// Blocks all signals, and returns a descriptor from which the few that matter can be read.
Fd take_signals() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // The keeper need not wake up when SIGSTOP freezes a rank.
  struct sigaction children{};
  children.sa_flags = SA_NOCLDSTOP;
  sigaction(SIGCHLD, &children, nullptr);
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGQUIT}) sigaddset(&signals, signal);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// Exempts this process from the OOM killer, where that is allowed. Returns the score that it had before.
std::string escape_oom_killer() {
  const Path file = "/proc/self/oom_score_adj";
  std::string before = read_file(file).value_or("0");
  if (const auto score = open_file(file, O_WRONLY)) (void)write_all(score->get(), "-1000");
  return before;
}

// Does ahead what is slow only the first time. The C library keeps the stacks and heaps of threads that have
// ended, and an attempt starts with two threads. It also loads its means of looking up users only once.
void warm_up() {
  const auto look_up_user = [] { (void)user_name(geteuid()); };
  const std::jthread first(look_up_user);
  const std::jthread second(look_up_user);
}

int keep() {
  // This is asked before any file is opened, which could get that number.
  const bool is_ahead_of_attempt = fcntl(kKeeperWaitingFd, F_GETFD) >= 0;
  reuse_large_buffers();
  Fd signals = take_signals();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  raise_thread_priority();
  const std::string rank_oom_score = escape_oom_killer();
  Standbys standbys(rank_oom_score);
  if (is_ahead_of_attempt) warm_up();
  if (is_ahead_of_attempt && !await_attempt(standbys, signals)) return 0;
  DaemonLink link{Fd(kKeeperListenerFd), Fd(kKeeperConnectionFd)};
  auto start = link.await_start();
  if (!start) return kExitFailure;
  Keeper(link, std::move(*start), std::move(signals), standbys).run(rank_oom_score);
  return 0;
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    return sc::write_all(STDOUT_FILENO, "sckeeper " SCOREWATCH_VERSION "\n") ? 0 : sc::kExitFailure;
  }
  if (argc != 2 || argv[1][0] == '-' || fcntl(sc::kKeeperConnectionFd, F_GETFD) < 0) {
    (void)sc::write_all(STDERR_FILENO, "sckeeper: scored starts this program; to run a job, use `score run`\n");
    return sc::kExitUsage;
  }
  return sc::keep();
} catch (const std::exception&) {
  // The keeper has run out of memory or threads. scored sees the keeper die, kills the ranks and reports it.
  return sc::kExitFailure;
}
