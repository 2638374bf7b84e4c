#include "scored/keeper/visits/stack_capture.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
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

// The kernel gives this file to root if the process is setuid, or has asked not to be traced.
bool is_open_to(uid_t user, pid_t id) {
  struct stat memory{};
  return stat(fmt::format("/proc/{}/mem", id).c_str(), &memory) == 0 && memory.st_uid == user;
}

bool is_at_or_below(pid_t top, pid_t id) {
  constexpr int kMaxDepth = 256;
  if (inspect_thread(top, id)) return true;
  for (int depth = 0; depth < kMaxDepth && id > 1 && id != top; ++depth)
    id = inspect_process(id).value_or(ProcessInfo{}).parent;
  return id == top;
}

}  // namespace

void trace_as(const std::optional<Account>& account, pid_t rank, Fd socket) {
  // A rank stays stopped for as long as the tracer waits for the CPU.
  TraceRules rules{.prepare = raise_thread_priority};
  // The thread does not become the user, who could then stop the whole keeper through it.
  if (account)
    rules.allows = [user = account->uid, rank](pid_t id) {
      return is_open_to(user, id) && is_at_or_below(rank, id);
    };
  start_tracer(std::move(socket), std::move(rules));
}

StackCapture::~StackCapture() {
  if (group_ == 0) return;
  kill(-group_, SIGKILL);
  // It may not have made its group yet. It is alive for as long as it holds the pipe.
  pollfd pipe{at_work_.get(), POLLIN, 0};
  if (at_work_ && poll(&pipe, 1, 0) == 0) kill(group_, SIGKILL);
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
  Words command{sibling_program(kStackProgram)};
  for (const RankTarget& rank : orders.ranks) command.push_back(rank.text());
  const Words environment{"PATH=" + orders.search_path};
  auto arguments = c_array(command);
  auto variables = c_array(environment);

  // It is born as the keeper's sibling, because all of the keeper's descendants are frozen with the ranks.
  const long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  if (pid == 0) become_scstack(arguments.data(), variables.data(), files, orders);
  if (pid < 0) return fail_errno("cannot start scstack");
  group_ = static_cast<pid_t>(pid);
  at_work_ = std::move(pipe->read_end);
  deadline_ = now + kStackReadLimit + kCaptureMargin;
  return {};
}

void StackCapture::watch(PollSet& ready) {
  ready.add(at_work_.get(), POLLIN, [this] { at_work_.reset(); });
}

}  // namespace sc
