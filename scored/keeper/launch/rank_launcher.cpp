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
#include "scored/attempt/job_account.hpp"
#include "scored/inside/shell_guard.hpp"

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

cpu_set_t cpus_of(const pb::Launch& launch, std::uint32_t rank_in_seat) {
  cpu_set_t cpus{};
  if (launch.seats().empty() || launch.seats(0).masks().empty()) return cpus;
  for (const std::uint32_t cpu : launch.seats(0).masks(static_cast<int>(rank_in_seat)).cpus())
    CPU_SET(cpu, &cpus);
  return cpus;
}

RankLauncher::RankLauncher(const pb::KeeperStart& start, std::string oom_score, Fd cgroup, Pipe error_pipe)
    : start_(&start),
      rank_limits_(plan_limits(start.launch().spec(), start.open_file_limit())),
      helper_limits_(plan_limits({}, start.open_file_limit())),
      oom_score_(std::move(oom_score)),
      cgroup_(std::move(cgroup)),
      error_pipe_(std::move(error_pipe)) {}

Result<RankLauncher> RankLauncher::make(const pb::KeeperStart& start, std::string oom_score,
                                        std::optional<Account> account) {
  Fd cgroup;
  if (!start.cgroup().empty()) {
    // It is there already if the attempt has standbys.
    if (mkdir(start.cgroup().c_str(), 0755) == 0 || errno == EEXIST)
      cgroup.reset(open(start.cgroup().c_str(), O_RDONLY | O_CLOEXEC));
    if (!cgroup) return fail_errno("cannot make the cgroup {}", start.cgroup());
  }
  auto error_pipe = make_pipe();
  if (!error_pipe) return fail(error_pipe.error());
  // The pipe is moved above the descriptor numbers that the child overwrites before it may need to report.
  error_pipe->write_end = Fd(fcntl(error_pipe->write_end.get(), F_DUPFD_CLOEXEC, kRankPmiFd + 1));
  if (!error_pipe->write_end) return fail_errno("cannot make a pipe");
  set_nonblocking(error_pipe->read_end.get());
  set_nonblocking(error_pipe->write_end.get());
  RankLauncher launcher(start, std::move(oom_score), std::move(cgroup), std::move(*error_pipe));
  launcher.account_ = std::move(account);
  return launcher;
}

Result<pid_t> RankLauncher::start(RoleIndex role, const Words& argv, const Words& environment,
                                  const cpu_set_t& cpus, const RankStreams& streams) const {
  const RankSettings rank{role, cpus};
  return fork_child(argv, environment, streams, &rank);
}

Result<pid_t> RankLauncher::start_helper(const Words& argv, const Words& environment,
                                         const RankStreams& streams) const {
  return fork_child(argv, environment, streams, nullptr);
}

Result<pid_t> RankLauncher::start_guest(const Words& argv, const Words& environment, const cpu_set_t& cpus,
                                        const RankStreams& streams) const {
  const RankSettings guest{{}, cpus};
  return fork_child(argv, environment, streams, &guest);
}

Result<pid_t> RankLauncher::fork_child(const Words& argv, const Words& environment, const RankStreams& streams,
                                       const RankSettings* rank) const {
  auto arguments = c_array(argv);
  auto variables = c_array(environment);
  pid_t pid = cgroup_ && start_->can_fork_into_cgroup() ? fork_into(cgroup_.get()) : -1;
  const bool join_cgroup = cgroup_ && pid < 0;
  if (pid < 0) pid = fork();
  if (pid == 0) become_rank(arguments.data(), variables.data(), streams, join_cgroup, rank);
  if (pid < 0) return fail_errno("cannot fork");
  return pid;
}

// Turns the forked child into a rank, or into a helper process if `rank` is null. The keeper has other
// threads, so nothing here may allocate or lock.
void RankLauncher::become_rank(char** argv, char** environment, const RankStreams& streams, bool join_cgroup,
                               const RankSettings* rank) const {
  const auto check = [this, rank](bool succeeded, Step step) {
    if (succeeded) return;
    if (rank == nullptr || !rank->role) _exit(kExitRuntime);
    const StartError failed{step, errno, *rank->role};
    [[maybe_unused]] const ssize_t ignored = write(error_pipe_.write_end.get(), &failed, sizeof failed);
    _exit(kExitRuntime);
  };
  // The rank gets its own session. In the keeper's, the keeper's death would send SIGCONT to stopped ranks.
  setsid();

  check(!join_cgroup || write_at(cgroup_.get(), "cgroup.procs", "0"), Step::kCgroup);
  write_at(AT_FDCWD, "/proc/self/oom_score_adj", oom_score_);
  check(place(streams.input, STDIN_FILENO) && place(streams.output, STDOUT_FILENO) &&
            place(streams.errors, STDERR_FILENO) && place(streams.pmi, kRankPmiFd) &&
            place(streams.warm, kRankWarmFd),
        Step::kStreams);
  // These are closed before anything can block, because a child that held the keeper's lock or socket would
  // hide the keeper's death.
  for (const int fd : {kKeeperLockFd, kKeeperListenerFd, kKeeperConnectionFd}) close(fd);

  if (rank != nullptr && rank->role) take_terminal();
  const bool is_helper = rank == nullptr;
  apply_limits(is_helper ? helper_limits_ : rank_limits_);
  check(is_helper || CPU_COUNT(&rank->cpus) == 0 || sched_setaffinity(0, sizeof rank->cpus, &rank->cpus) == 0,
        Step::kBinding);
  check(!account_ || become(*account_), Step::kUser);
  // This must follow the change of user, which clears the setting.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper_) _exit(kExitRuntime);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const pb::JobSpec& spec = start_->launch().spec();
  umask(spec.umask());
  check(chdir(spec.directory().c_str()) == 0, Step::kDirectory);
  // execvp searches the PATH in `environ`, which must be the job's.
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
  StartError failed{};
  if (read(error_pipe_.read_end.get(), &failed, sizeof failed) != sizeof failed) return {};
  return explain(failed, now);
}

std::optional<pb::Failure> RankLauncher::check_directory(TimePoint now) const {
  const int error = check_entry(start_->launch().spec().directory(), account_);
  if (error == 0) return {};
  return explain({Step::kDirectory, error}, now);
}

pb::Failure RankLauncher::explain(StartError failed, TimePoint now) const {
  const std::string& node = start_->launch().node();
  const std::string why = errno_text(failed.error);
  const auto failure = [&](pb::Failure::Kind kind, int code, std::string text) {
    return make_failure(kind, code, std::move(text), to_stamp(now));
  };
  if (failed.step == Step::kDirectory) {
    return failure(pb::Failure::CANNOT_START, kExitRuntime,
                   fmt::format("cannot enter the directory {} on {}: {}; add --send, or start the job from one "
                               "that every node has",
                               printable(start_->launch().spec().directory(), 500), node, why));
  }
  const std::string program = printable(options_of(start_->launch().spec(), failed.role).argv(0), 500);
  if (failed.step == Step::kLoader) {
    return failure(pb::Failure::CANNOT_START, kExitNotFound,
                   fmt::format("cannot run {} on {}: the file is there, but the loader or interpreter that it "
                               "names is not; build it for that system",
                               program, node));
  }
  if (failed.step == Step::kExec) {
    const bool missing = failed.error == ENOENT;
    return failure(pb::Failure::CANNOT_START, missing ? kExitNotFound : kExitNotExecutable,
                   fmt::format("cannot run {} on {}: {}", program, node,
                               missing ? describe_missing_command(start_->launch().spec()) : why));
  }
  const char* what = failed.step == Step::kCgroup ? "put a rank in its cgroup" : "connect a rank's streams";
  if (failed.step == Step::kUser) what = "become the job's user";
  if (failed.step == Step::kBinding) what = "bind a rank to its CPUs";
  return failure(pb::Failure::NODE, kExitRuntime, fmt::format("cannot {} on {}: {}", what, node, why));
}

}  // namespace sc
