#include "score/local/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/process_settings.hpp"

namespace sc {
namespace {

constexpr int kLinkFd = STDERR_FILENO + 1;
constexpr Duration kStepLimit = 3s;

// Leaves the caller's session and closes its descriptors. Otherwise a reader of a pipe from `score` would wait
// for the supervisor too.
void detach(int link, bool keep_stderr) {
  setsid();
  prctl(PR_SET_NAME, "score-cluster");
  // The keepers and ranks of a killed scored become our children, and so can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  dup2(link, kLinkFd);
  close_range(kLinkFd + 1, ~0U, 0);
  close_range(0, keep_stderr ? STDOUT_FILENO : STDERR_FILENO, 0);
  ensure_standard_streams();
}

// Returns a descriptor for SIGCHLD, and blocks all other signals: a signal that is sent to `score` by name must
// not end the supervisor before its cleanup.
Fd watch_children() {
  (void)std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

class Supervisor {
 public:
  explicit Supervisor(const SupervisorConfig& config) : config_(config), children_(watch_children()) {}

  void run() {
    serve_requests();
    const std::size_t watchers = !pids_.empty() && config_.daemons.front().is_watcher ? 1 : 0;
    // The nodes stop first, while the watcher can still hear them leave.
    end_shells(pids_.empty() ? 0s : config_.stop_limit);
    stop(std::span(pids_).subspan(watchers), config_.stop_limit);
    stop(std::span(pids_).first(watchers), kStepLimit);
    stop_keepers();
    kill_the_rest();
    remove_tree(config_.folder);
  }

 private:
  void start(const LocalDaemon& daemon) {
    const Fd log = daemon.log.empty() ? Fd(dup(STDERR_FILENO))
                                      : open_file(daemon.log, O_WRONLY | O_CREAT | O_APPEND).value_or(Fd());
    const auto pid = spawn(daemon.argv, {-1, -1, log.get()});
    if (!pid) tell({.daemon = pids_.size(), .spawn_errno = pid.error().code});
    pids_.push_back(pid.value_or(0));
  }

  static void tell(const DaemonExit& exit) { send(kLinkFd, &exit, sizeof exit, MSG_DONTWAIT | MSG_NOSIGNAL); }

  void serve_requests() {
    std::array<pollfd, 2> watched{{{kLinkFd, POLLIN, 0}, {children_.get(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) >= 0 || errno == EINTR) {
      reap();
      if (watched[0].revents == 0) continue;
      SupervisorRequest request;
      if (read(kLinkFd, &request, sizeof request) <= 0) return;
      if (request.kind == SupervisorRequest::Kind::kStartDaemons) {
        for (const auto& daemon : config_.daemons) start(daemon);
      } else {
        raise_open_file_limit();
        if (Fd exit = open_pidfd(request.shell)) shells_.emplace_back(request.shell, std::move(exit));
      }
    }
  }

  // Waits for the remote shells, and kills those that are left. Their input closed when `score` ended, so each
  // exits once its agent has cleaned up, unless its host is cut off.
  void end_shells(Duration limit) const {
    const TimePoint deadline = boot_now() + limit;
    for (const auto& [pid, exit] : shells_) {
      pollfd ended{exit.get(), POLLIN, 0};
      if (poll(&ended, 1, static_cast<int>(std::max(deadline - boot_now(), Duration()) / 1ms)) == 0)
        kill(-pid, SIGKILL);
    }
  }

  // Reaps the children that have ended, and returns whether any child is left.
  bool reap() {
    signalfd_siginfo signal{};
    [[maybe_unused]] const ssize_t cleared = read(children_.get(), &signal, sizeof signal);
    for (;;) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return pid == 0;
      if (const auto daemon = std::ranges::find(pids_, pid); daemon != pids_.end()) {
        *daemon = 0;
        tell({.daemon = static_cast<std::size_t>(daemon - pids_.begin()), .wait_status = status});
      }
    }
  }

  void wait_for_a_child(Duration limit) const {
    pollfd ended{children_.get(), POLLIN, 0};
    poll(&ended, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(limit).count()));
  }

  void stop(std::span<const pid_t> daemons, Duration limit) {
    const auto alive = [](pid_t pid) { return pid != 0; };
    for (const pid_t pid : daemons) {
      if (!alive(pid)) continue;
      kill(pid, SIGTERM);
      kill(pid, SIGCONT);
    }
    const TimePoint deadline = boot_now() + limit;
    while (std::ranges::any_of(daemons, alive) && boot_now() < deadline) {
      wait_for_a_child(100ms);
      reap();
    }
  }

  // Stops the keepers that a killed scored left behind. On SIGQUIT a keeper kills its ranks and removes their
  // cgroup, which SIGKILL would leave.
  void stop_keepers() {
    for (const TimePoint deadline = boot_now() + kStepLimit; boot_now() < deadline; wait_for_a_child(20ms)) {
      if (!reap()) return;
      Pids keepers = children_of(getpid());
      std::erase_if(keepers,
                    [](pid_t pid) { return inspect_process(pid).value_or(ProcessInfo{}).name != "sckeeper"; });
      if (keepers.empty()) return;
      signal_processes(keepers, SIGQUIT);
      signal_processes(keepers, SIGCONT);
    }
  }

  // Kills all descendants. It repeats, because a process may fork between the listing and the signal.
  void kill_the_rest() {
    const TimePoint deadline = boot_now() + kStepLimit;
    while (reap() && boot_now() < deadline) {
      signal_processes(descendants_of({getpid()}), SIGKILL);
      wait_for_a_child(20ms);
    }
  }

  const SupervisorConfig& config_;
  Fd children_;
  std::vector<std::pair<pid_t, Fd>> shells_;  // Each with its pidfd.
  Pids pids_;  // In the config's order. A reaped one is 0, so that a reused pid is never signalled.
};

}  // namespace

Result<Fd> start_supervisor(const SupervisorConfig& config) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  if (!sockets) return fail(sockets.error());
  Fd ours = std::move(sockets->ours);
  const Fd theirs = std::move(sockets->theirs);
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start the private cluster");
  if (pid > 0) return ours;
  detach(theirs.get(), config.daemons.front().log.empty());
  Supervisor(config).run();
  _exit(0);
}

Duration cleanup_limit(const SupervisorConfig& config) { return config.stop_limit + 4 * kStepLimit; }

}  // namespace sc
