#include "tests/cluster/harness/sandbox.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "tests/cluster/harness/await.hpp"
#include "tests/cluster/harness/disk.hpp"
#include "tests/cluster/harness/sanitizers.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

struct State {
  Sandbox sandbox;
  pid_t init = 0;
};

State& state() {
  static State instance;
  return instance;
}

// Returns this process's cgroup in the hierarchy of `controller`, or in cgroup2 if `controller` is empty.
Path own_cgroup(std::string_view controller) {
  const std::string mounts = must(read_file("/proc/self/mounts"));
  const std::string groups = must(read_file("/proc/self/cgroup"));
  for (const auto mount : split(trim(mounts), '\n')) {
    const auto fields = split(mount, ' ');
    const bool matches =
        controller.empty() ? fields[2] == "cgroup2" : fields[2] == "cgroup" && fields[3].ends_with(controller);
    if (!matches) continue;
    for (const auto group : split(trim(groups), '\n')) {
      const auto parts = split(group, ':');
      if (parts[1] == controller) return Path(fields[1]) / Path(parts[2]).relative_path();
    }
  }
  return {};
}

Sandbox make_sandbox(Scratch where) {
  // The folder is not under $TMPDIR, which may be private to one user, or too long for a socket's name.
  std::string scratch = where == Scratch::kOnDisk ? "/var/tmp/sctest-XXXXXX" : "/tmp/sctest-XXXXXX";
  check_call(mkdtemp(scratch.data()) == nullptr ? -1 : 0, "make a scratch folder");
  Sandbox made{.scratch = scratch};
  made.isolated = geteuid() == 0 && unshare(CLONE_NEWPID) == 0;
  if (!made.isolated) return made;
  const Path name = made.scratch.filename();
  if (const Path own = own_cgroup(""); !own.empty() && mkdir((own / name).c_str(), 0755) == 0) {
    made.cgroup = own / name;
  }
  if (const Path own = own_cgroup("freezer"); access(own.c_str(), W_OK) == 0) made.freezer = own / name;
  return made;
}

void isolate(Scratch where) {
  if (!sandbox().cgroup.empty()) write_file(sandbox().cgroup / "cgroup.procs", "0");
  check_call(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC), "make namespaces");
  check_call(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
  check_call(mount("proc", "/proc", "proc", 0, nullptr), "mount /proc");
  check_call(mount("tmpfs", "/dev/shm", "tmpfs", 0, nullptr), "mount /dev/shm");
  // logind is hidden, since otherwise the keepers would ask the real one to make the tests' users linger.
  if (access("/run/systemd/seats", F_OK) == 0)
    check_call(mount("tmpfs", "/run/systemd/seats", "tmpfs", 0, nullptr), "hide logind");
  if (where == Scratch::kOnDisk) return;
  check_call(mount("tmpfs", sandbox().scratch.c_str(), "tmpfs", 0, "mode=755"), "mount the scratch folder");
}

// A bind mount lets a plain user run programs that were built in root's home.
void expose(const Path& folder, const Path& name) {
  const Path target = sandbox().scratch / name;
  if (sandbox().isolated) {
    std::filesystem::create_directory(target);
    bind_mount(folder, target);
  } else {
    std::filesystem::create_directory_symlink(folder, target);
  }
}

// Thaws the test's cgroup-v1 freezer group, because a task in a frozen one survives SIGKILL.
void thaw_freezer() {
  if (std::filesystem::exists(sandbox().freezer)) write_file(sandbox().freezer / "freezer.state", "THAWED");
}

sigset_t supervised_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  return signals;
}

// Reaps children until `child` ends. If this process is asked to stop, it sends `stop_signal` to the child.
int supervise(pid_t child, int stop_signal) {
  const sigset_t signals = supervised_signals();
  for (;;) {
    const int number = sigwaitinfo(&signals, nullptr);
    if (number > 0 && number != SIGCHLD) kill(child, stop_signal);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : kExitSignalBase + WTERMSIG(status);
    }
  }
}

pid_t fork_to(const std::function<int()>& body) {
  const pid_t child = check_call(fork(), "fork");
  if (child != 0) return child;
  int code = kExitFailure;
  try {
    code = body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  (void)std::fflush(nullptr);
  _exit(code);
}

int run_init(const std::function<int()>& body, Scratch where) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  state().init = getpid();
  umask(022);
  if (sandbox().isolated) isolate(where);
  expose(SCOREWATCH_BIN_DIR, "bin");
  expose(SCOREWATCH_PROGRAMS_DIR, "programs");
  const Path reports = sandbox().scratch / "reports";
  std::filesystem::create_directory(reports);
  std::filesystem::permissions(reports, std::filesystem::perms::all);
  for (const auto& [name, value] : sanitizer_variables(reports)) setenv(name.c_str(), value.c_str(), 1);
  const pid_t test = fork_to([&] {
    const sigset_t signals = supervised_signals();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    (void)std::signal(SIGPIPE, SIG_IGN);
    return body();
  });
  const int code = supervise(test, SIGKILL);
  kill_started_processes();
  return with_sanitizer_reports(reports, code);
}

}  // namespace

const Sandbox& sandbox() { return state().sandbox; }

int run_in_sandbox(const std::function<int()>& body, Scratch where) {
  const sigset_t signals = supervised_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const Fd own_pid_namespace = must(open_file("/proc/self/ns/pid", O_RDONLY));
  state().sandbox = make_sandbox(where);
  const int code = supervise(fork_to([&] { return run_init(body, where); }), SIGTERM);
  // Nothing can be forked into a namespace whose init has ended, and LeakSanitizer forks at exit.
  if (sandbox().isolated) check_call(setns(own_pid_namespace.get(), CLONE_NEWPID), "leave the PID namespace");
  if (!sandbox().cgroup.empty()) {
    remove_subgroups(sandbox().cgroup);
    rmdir(sandbox().cgroup.c_str());
  }
  if (!sandbox().freezer.empty()) rmdir(sandbox().freezer.c_str());
  remove_tree(sandbox().scratch);
  return code;
}

Pids started_processes() {
  Pids pids = descendants_of({state().init});
  std::erase_if(pids, [](pid_t pid) { return pid == getpid() || !is_alive(pid); });
  return pids;
}

void kill_started_processes() {
  thaw_freezer();
  thaw_disk();
  await("the test's processes to die", [] {
    const Pids pids = started_processes();
    signal_processes(pids, SIGKILL);
    return pids.empty();
  });
}

bool is_waiting_spare(pid_t pid) {
  const auto info = inspect_process(pid);
  std::error_code gone;
  // A keeper that has an attempt holds that attempt's lock under this number.
  return info && info->name == "sckeeper" &&
         inspect_process(info->parent).value_or(ProcessInfo{}).name == "scored" &&
         read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("").find("spare-") != std::string::npos &&
         std::filesystem::read_symlink(fmt::format("/proc/{}/fd/3", pid), gone) == "/dev/null";
}

void await_no_processes_but(const Pids& expected) {
  Pids left;
  try {
    await("processes to end", [&] {
      left = started_processes();
      std::erase_if(left,
                    [&](pid_t pid) { return std::ranges::count(expected, pid) > 0 || is_waiting_spare(pid); });
      return left.empty();
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", error.what(), describe_processes(left)));
  }
}

std::vector<Path> subgroups(const Path& group) {
  std::vector<Path> found;
  for (const auto& name : list_folder(group)) {
    if (std::filesystem::is_directory(group / name)) found.push_back(group / name);
  }
  return found;
}

void remove_subgroups(const Path& group) {
  std::vector<Path> groups = subgroups(group);
  for (std::size_t next = 0; next < groups.size(); ++next) {
    for (auto& inner : subgroups(groups[next])) groups.push_back(std::move(inner));
  }
  for (; !groups.empty(); groups.pop_back()) {
    await("a cgroup to empty", [&] { return rmdir(groups.back().c_str()) == 0 || errno != EBUSY; });
  }
}

}  // namespace sc::test
