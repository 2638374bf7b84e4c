#include "scored/keeper/launch/rank_launcher.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstring>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/cgroup_support.hpp"
#include "scored/keeper/launch/job_account.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

bool write_at(int folder, const char* name, std::string_view value) {
  const Fd file(openat(folder, name, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), value.data(), value.size()) >= 0;
}

bool place(const Fd& from, int to) {
  return !from || (dup2(from.get(), to) >= 0 && fcntl(to, F_SETFD, 0) == 0);
}

}  // namespace

RankLauncher::RankLauncher(const pb::KeeperStart& start, std::string oom_score, Fd cgroup, Pipe setbacks)
    : start_(&start),
      argv_(start.launch().spec().argv().begin(), start.launch().spec().argv().end()),
      rank_limits_(plan_limits(start.launch().spec(), start.open_file_limit())),
      aide_limits_(plan_limits({}, start.open_file_limit())),
      oom_score_(std::move(oom_score)),
      cgroup_(std::move(cgroup)),
      setbacks_(std::move(setbacks)) {}

Result<RankLauncher> RankLauncher::make(const pb::KeeperStart& start, std::string oom_score,
                                        std::optional<Account> account) {
  Fd cgroup;
  if (!start.cgroup().empty()) {
    if (mkdir(start.cgroup().c_str(), 0755) == 0)
      cgroup.reset(open(start.cgroup().c_str(), O_RDONLY | O_CLOEXEC));
    if (!cgroup) return fail_errno("cannot make the cgroup {}", start.cgroup());
  }
  auto setbacks = make_pipe();
  if (!setbacks) return fail(setbacks.error());
  // Clear of the numbers that the child assigns before it may need this one.
  setbacks->write_end = Fd(fcntl(setbacks->write_end.get(), F_DUPFD_CLOEXEC, kRankPmiFd + 1));
  if (!setbacks->write_end) return fail_errno("cannot make a pipe");
  set_nonblocking(setbacks->read_end.get());
  set_nonblocking(setbacks->write_end.get());
  RankLauncher launcher(start, std::move(oom_score), std::move(cgroup), std::move(*setbacks));
  launcher.account_ = std::move(account);
  return launcher;
}

Result<pid_t> RankLauncher::start(const Words& environment, const RankStreams& streams) const {
  return fork_child(argv_, environment, streams, setbacks_.write_end.get());
}

Result<pid_t> RankLauncher::start_aide(const Words& argv, const Words& environment,
                                       const RankStreams& streams) const {
  return fork_child(argv, environment, streams, -1);
}

Result<pid_t> RankLauncher::fork_child(const Words& argv, const Words& environment, const RankStreams& streams,
                                       int setbacks) const {
  auto arguments = c_array(argv);
  auto variables = c_array(environment);
  pid_t pid = cgroup_ && start_->can_fork_into_cgroup() ? fork_into(cgroup_.get()) : -1;
  const bool join_cgroup = cgroup_ && pid < 0;
  if (pid < 0) pid = fork();
  if (pid == 0) become_rank(arguments.data(), variables.data(), streams, join_cgroup, setbacks);
  if (pid < 0) return fail_errno("cannot fork");
  return pid;
}

// The keeper has another thread, so nothing here may allocate or lock.
void RankLauncher::become_rank(char** argv, char** environment, const RankStreams& streams, bool join_cgroup,
                               int setbacks) const {
  const auto check = [setbacks](bool succeeded, Step step) {
    if (succeeded) return;
    const Setback setback{step, errno};
    [[maybe_unused]] const ssize_t ignored = write(setbacks, &setback, sizeof setback);
    _exit(kExitRuntime);
  };
  // In the keeper's session, the keeper's death would send SIGCONT to stopped ranks.
  setsid();

  check(!join_cgroup || write_at(cgroup_.get(), "cgroup.procs", "0"), Step::kCgroup);
  write_at(AT_FDCWD, "/proc/self/oom_score_adj", oom_score_);
  check(place(streams.input, STDIN_FILENO) && place(streams.output, STDOUT_FILENO) &&
            place(streams.errors, STDERR_FILENO) && place(streams.pmi, kRankPmiFd),
        Step::kStreams);
  // Before anything that can block: a child that held the keeper's lock or socket would hide its death.
  for (const int fd : {kKeeperLockFd, kKeeperListenerFd, kKeeperConnectionFd}) close(fd);

  const bool is_aide = setbacks < 0;
  apply_limits(is_aide ? aide_limits_ : rank_limits_);
  check(!account_ || become(*account_), Step::kUser);
  // After the change of user, which would clear it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper_) _exit(kExitRuntime);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const pb::JobSpec& spec = start_->launch().spec();
  umask(spec.umask());
  check(chdir(spec.directory().c_str()) == 0, Step::kDirectory);
  // execvp searches the PATH in `environ`, which must be the caller's.
  environ = environment;
  execvp(argv[0], argv);
  const int error = errno;
  const bool lacks_loader =
      error == ENOENT && std::strchr(argv[0], '/') != nullptr && access(argv[0], F_OK) == 0;
  errno = error;
  check(false, lacks_loader ? Step::kLoader : Step::kExec);
  _exit(kExitRuntime);
}

std::optional<pb::Failure> RankLauncher::take_failure(TimePoint now) const {
  Setback setback{};
  if (read(setbacks_.read_end.get(), &setback, sizeof setback) != sizeof setback) return {};
  return explain(setback, now);
}

std::optional<pb::Failure> RankLauncher::check_directory(TimePoint now) const {
  const int error = check_entry(start_->launch().spec().directory(), account_);
  if (error == 0) return {};
  return explain({Step::kDirectory, error}, now);
}

pb::Failure RankLauncher::explain(Setback setback, TimePoint now) const {
  const std::string& node = start_->launch().node();
  const std::string why = errno_text(setback.error);
  const auto failure = [&](pb::Failure::Kind kind, int code, std::string text) {
    return make_failure(kind, code, std::move(text), to_stamp(now));
  };
  if (setback.step == Step::kDirectory) {
    return failure(
        pb::Failure::CANNOT_START, kExitRuntime,
        fmt::format("cannot enter the directory {} on {}: {}; start the job from one that every node has",
                    printable(start_->launch().spec().directory(), 500), node, why));
  }
  if (setback.step == Step::kLoader) {
    return failure(pb::Failure::CANNOT_START, kExitNotFound,
                   fmt::format("cannot run {} on {}: the file is there, but the loader or interpreter that it "
                               "names is not; build it for that system",
                               printable(argv_.front(), 500), node));
  }
  if (setback.step == Step::kExec) {
    const bool missing = setback.error == ENOENT;
    return failure(pb::Failure::CANNOT_START, missing ? kExitNotFound : kExitNotExecutable,
                   fmt::format("cannot run {} on {}: {}", printable(argv_.front(), 500), node,
                               missing ? "command not found" : why));
  }
  const char* what = setback.step == Step::kCgroup ? "put a rank in its cgroup" : "connect a rank's streams";
  if (setback.step == Step::kUser) what = "become the job's user";
  return failure(pb::Failure::NODE, kExitRuntime, fmt::format("cannot {} on {}: {}", what, node, why));
}

}  // namespace sc
