#include "scored/keeper/visits/stack_capture.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/inside/tracer.hpp"

namespace sc {
namespace {

// This is on top of scstack's own limit, for one that cannot even start or write.
constexpr Duration kCaptureMargin = 1s;

// The keeper has other threads, so nothing here may allocate or lock. `files[N]` becomes descriptor N.
[[noreturn]] void become_scstack(char** argv, char** environment, const std::vector<Fd>& files,
                                 const StackCapture::Orders& orders) {
  setsid();
  for (int number = 0; const Fd& file : files) dup2(file.get(), number++);
  closefrom(static_cast<int>(files.size()));
  // It inherits the keeper's shelter from the OOM killer, and is the first thing that can be spared.
  const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  [[maybe_unused]] const ssize_t ignored = write(score, "1000", 4);
  const Path* saved = std::get_if<Path>(&orders.output);
  const bool has_output =
      saved == nullptr ||
      dup2(open(saved->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO) >= 0;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (has_output && (!orders.account || become(*orders.account))) execvpe(argv[0], argv, environment);
  _exit(kExitRuntime);
}

}  // namespace

void trace_as(const std::optional<Account>& account, Fd socket) {
  start_tracer(std::move(socket), [account] {
    // A rank stays stopped for as long as this thread waits for the CPU.
    raise_thread_priority();
    // The kernel then refuses what it would refuse the user, such as a setuid program. These raw calls change
    // only this thread. Its saved id stays root's, so that the user cannot trace the keeper through it.
    return !account || (syscall(SYS_setresgid, account->gid, account->gid, -1) == 0 &&
                        syscall(SYS_setresuid, account->uid, account->uid, -1) == 0);
  });
}

StackCapture::~StackCapture() {
  if (process_ && at_work_) syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
}

Result<> StackCapture::start(const Orders& orders, TimePoint now) {
  auto pipe = make_pipe();
  if (!pipe) return fail(pipe.error());
  // The keeper's own standard error is /dev/null.
  const Fd* given = std::get_if<Fd>(&orders.output);
  std::vector<int> sources{pipe->write_end.get(), given != nullptr ? given->get() : STDERR_FILENO,
                           STDERR_FILENO};
  for (const Fd& tracer : orders.tracers) sources.push_back(tracer.get());
  // Each is first copied above the numbers that the child fills, so that none is overwritten before its turn.
  std::vector<Fd> files;
  for (const int source : sources) {
    if (!files.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, sources.size())))
      return fail_errno("cannot start scstack");
  }
  Words command{sibling_program("scstack")};
  for (const RankTarget& rank : orders.ranks) command.push_back(rank.text());
  const Words environment{"PATH=" + orders.search_path};
  auto arguments = c_array(command);
  auto variables = c_array(environment);

  // It is born as the keeper's sibling, because all of the keeper's descendants are frozen with the ranks.
  int pidfd = -1;
  const long pid = syscall(SYS_clone, CLONE_PARENT | CLONE_PIDFD | SIGCHLD, nullptr, &pidfd, nullptr, nullptr);
  if (pid == 0) become_scstack(arguments.data(), variables.data(), files, orders);
  if (pid < 0) return fail_errno("cannot start scstack");
  process_.reset(pidfd);
  at_work_ = std::move(pipe->read_end);
  deadline_ = now + kStackReadLimit + kCaptureMargin;
  return {};
}

void StackCapture::watch(PollSet& ready) {
  ready.add(at_work_.get(), POLLIN, [this] { at_work_.reset(); });
}

}  // namespace sc
