// scentry MARK COMMAND... is the first process of a rank's container. It runs nothing until the keeper hands
// the rank over. It exits when the keeper's socket closes, and the kernel then kills the whole container.
//
// It is linked statically so that it runs in any image, and can use only what our headers define inline.
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "libbase/exit_codes.hpp"
#include "libbase/os/abstract_socket.hpp"
#include "libbase/os/fd_passing.hpp"
#include "scored/container/entry_setup.hpp"
#include "scored/inside/shell_guard.hpp"
#include "scored/inside/tracer.hpp"

namespace sc {
namespace {

// A rootless container sees every user but its own under this id.
constexpr uid_t kUnmappedUser = 65534;

[[noreturn]] void quit(const char* why) {
  (void)std::fprintf(stderr, "%s\n", why);
  _exit(kExitRuntime);
}

int call_keeper() {
  const char* name = std::getenv(kEntrySocketVariable);
  const char* token = std::getenv(kEntryTokenVariable);
  if (name == nullptr || token == nullptr) quit("scentry is started by `score run --container`");
  if (getpid() != 1) quit("a container needs its own first process; drop --pid and --init");
  const int keeper = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (!AbstractName(name).connect(keeper))
    quit("the container cannot reach its keeper; Docker must run on this host, and not rootless");
  const uid_t user = peer_of(keeper).uid;
  if (user != 0 && user != getuid() && user != kUnmappedUser)
    quit("scored is not root, so it could not stop a container of another user; drop --user");
  send(keeper, token, std::strlen(token), MSG_NOSIGNAL);
  unsetenv(kEntrySocketVariable);
  unsetenv(kEntryTokenVariable);
  return keeper;
}

std::vector<Fd> await_handover(int keeper, Handover& handover) {
  ReceivedPacket received = receive_with_fds(keeper, bytes_of(handover));
  if (received.fds.empty())
    quit("the keeper turned the container away; it must run as the job's user or as root");
  // Once the keeper has gone, anyone can bind its socket's name, so the sender must know the proof.
  const char* proof = std::getenv(kEntryProofVariable);
  if (proof == nullptr || handover.proof != std::strtoull(proof, nullptr, 10))
    quit("the container's keeper has gone");
  unsetenv(kEntryProofVariable);
  return std::move(received.fds);
}

// Gives this process a rank's variables, limits, CPUs and streams.
void settle_in(const Handover& handover, const std::vector<Fd>& files) {
  setsid();
  if (!take_variables(files.front().get())) quit("cannot read the job's variables");
  raise_limits(handover);
  if (CPU_COUNT(&handover.cpus) > 0 && sched_setaffinity(0, sizeof handover.cpus, &handover.cpus) != 0)
    quit("the container may not use the rank's CPUs; drop --cpuset-cpus, or --cpus-per-rank");
  umask(handover.umask);
  const std::array targets{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, handover.socket_numbers[0],
                           handover.socket_numbers[1]};
  for (std::size_t at = 1; at < files.size() && at <= targets.size(); ++at)
    dup2(files[at].get(), targets[at - 1]);
}

[[noreturn]] void become_guard(Handover handover, const std::vector<Fd>& files) {
  constexpr int kVisitorFd = 63;
  handover.socket_numbers = {kVisitorFd, kVisitorFd - 1};
  std::vector<char*> command;
  FILE* words = fdopen(files.back().get(), "r");
  std::size_t size = 0;
  for (char* word = nullptr; words != nullptr && getdelim(&word, &size, '\0', words) > 0; word = nullptr)
    command.push_back(word);
  command.push_back(nullptr);
  settle_in(handover, files);
  // The guard does not exec, and would otherwise hold the streams, the tracers' sockets and the keeper's.
  close_range(STDERR_FILENO + 1, kVisitorFd - 1, 0);
  guard_shell(command.data(), kVisitorFd);
}

[[noreturn]] void become_rank(char** command, const Handover& handover, const std::vector<Fd>& files,
                              int keeper) {
  settle_in(handover, files);
  take_terminal();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(command[0], command);
  RankReport report{.exec_error = errno};
  report.program_exists = std::strchr(command[0], '/') != nullptr && access(command[0], F_OK) == 0;
  std::string_view(command[0]).copy(report.program.data(), report.program.size() - 1);
  send(keeper, &report, sizeof report, MSG_NOSIGNAL);
  _exit(kExitRuntime);
}

// Reaps the children that have ended, and returns whether any is left. Sets `rank` to 0 once it has ended.
bool reap(pid_t& rank, int keeper) {
  RankReport report;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &report.wait_status, WNOHANG | __WALL)) > 0) {
    if (ended != rank || WIFSTOPPED(report.wait_status)) continue;
    rank = 0;
    send(keeper, &report, sizeof report, MSG_NOSIGNAL);
  }
  return ended == 0;
}

// Returns false if the keeper has gone.
bool obey(int keeper, pid_t rank, const Handover& handover) {
  std::uint8_t order = 0;
  ReceivedPacket received = receive_with_fds(keeper, bytes_of(order));
  if (received.bytes != 1) return false;
  if (received.fds.empty()) {
    if (rank > 0) kill(rank, order);
  } else if (Errand{order} == Errand::kTrace) {
    start_tracer(std::move(received.fds.front()));
  } else if (fork() == 0) {
    become_guard(handover, received.fds);
  }
  return true;
}

// Obeys the keeper until no process is left or the keeper has gone. As on the host, processes that the rank
// leaves behind may run on until the keeper ends the attempt.
void supervise(pid_t rank, int keeper, int signals, const Handover& handover) {
  while (reap(rank, keeper)) {
    std::array<pollfd, 2> ready{{{keeper, POLLIN, 0}, {signals, POLLIN, 0}}};
    poll(ready.data(), ready.size(), -1);
    if (ready[0].revents != 0 && !obey(keeper, rank, handover)) return;
    // These come from `docker stop` or `docker kill`. SIGCONT is left out, as a thaw reaches the rank directly.
    if (signalfd_siginfo info{}; ready[1].revents != 0 && read(signals, &info, sizeof info) > 0) {
      if (rank > 0 && info.ssi_signo != SIGCHLD && info.ssi_signo != SIGCONT)
        kill(rank, static_cast<int>(info.ssi_signo));
    }
  }
}

void enter(char** command) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  const int keeper = call_keeper();
  const int signals = signalfd(-1, &all, SFD_CLOEXEC);
  Handover handover;
  std::vector<Fd> files = await_handover(keeper, handover);
  const pid_t rank = signals < 0 ? -1 : fork();
  if (rank < 0) quit("cannot fork in the container");
  if (rank == 0) become_rank(command, handover, files, keeper);
  files.clear();
  supervise(rank, keeper, signals, handover);
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--version")
    return std::puts("scentry " SCOREWATCH_VERSION) < 0;
  if (argc < 3) sc::quit("scentry is started by `score run --container`");
  if (std::string_view(argv[1]) == sc::kGuardOption)
    sc::guard_shell(argv + 3, static_cast<int>(std::strtol(argv[2], nullptr, 10)));
  sc::enter(argv + 2);
  return 0;
}
