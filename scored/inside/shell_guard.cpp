#include "scored/inside/shell_guard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libbase/exit_codes.hpp"
#include "scored/inside/visit_outcome.hpp"

namespace sc {
namespace {

// A shell gets this long to pass the hang-up on, and to write its history.
constexpr timespec kHangUpGrace{1, 0};

[[noreturn]] void become_shell(char** command) {
  setsid();
  take_terminal();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (command[0] != nullptr) {
    execvp(command[0], command);
  } else {
    // An image may well lack the shell that the user has on the host.
    for (const char* shell : {static_cast<const char*>(std::getenv("SHELL")), "bash", "sh"}) {
      if (shell != nullptr) execlp(shell, shell, nullptr);
    }
  }
  const int error = errno;
  (void)std::fprintf(stderr, "score: cannot run %s: %s\n", command[0] != nullptr ? command[0] : "a shell",
                     std::strerror(error));
  _exit(error == ENOENT ? kExitNotFound : kExitNotExecutable);
}

// Returns false if the shell must be hung up on.
bool await_shell(pid_t shell, int visitor, int signals, int& wait_status) {
  while (waitpid(shell, &wait_status, WNOHANG) != shell || WIFSTOPPED(wait_status)) {
    std::array<pollfd, 2> ready{{{visitor, POLLIN, 0}, {signals, POLLIN, 0}}};
    poll(ready.data(), ready.size(), -1);
    if (ready[0].revents != 0) return false;
    signalfd_siginfo info{};
    if (ready[1].revents == 0 || read(signals, &info, sizeof info) <= 0) continue;
    if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGCONT) return false;
  }
  return true;
}

void hang_up(pid_t shell) {
  kill(-shell, SIGHUP);
  kill(-shell, SIGCONT);
  sigset_t exits;
  sigemptyset(&exits);
  sigaddset(&exits, SIGCHLD);
  siginfo_t ended{};
  // The shell is not reaped, so that its number still names its group.
  waitid(P_PID, static_cast<id_t>(shell), &ended, WEXITED | WNOHANG | WNOWAIT);
  if (ended.si_pid == 0) sigtimedwait(&exits, nullptr, &kHangUpGrace);
  kill(shell, SIGKILL);
  kill(-shell, SIGKILL);
}

}  // namespace

void take_terminal() {
  if (isatty(STDIN_FILENO) != 0) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

void guard_shell(char** command, int visitor) {
  fcntl(visitor, F_SETFD, FD_CLOEXEC);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  const int signals = signalfd(-1, &all, SFD_CLOEXEC);
  const pid_t shell = signals < 0 ? -1 : fork();
  if (shell == 0) become_shell(command);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  if (shell < 0) {
    end_visit(visitor, 0, "there is no room for another process");
  } else if (int wait_status = 0; await_shell(shell, visitor, signals, wait_status)) {
    end_visit(visitor, wait_status);
  } else {
    hang_up(shell);
  }
  _exit(0);
}

}  // namespace sc
