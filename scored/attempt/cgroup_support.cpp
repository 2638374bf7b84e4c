#include "scored/attempt/cgroup_support.hpp"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "libbase/os/random.hpp"

namespace sc {
namespace {

// Returns the folder of this process's cgroup. The cgroup2 mount may be anywhere, as when it sits beside cgroup
// v1, and may show only a part of the tree.
Result<Path> own_cgroup() {
  const std::string memberships = "\n" + read_file("/proc/self/cgroup").value_or("");
  const auto at = memberships.find("\n0::");
  if (at == std::string::npos) return fail("this host has no cgroup2");
  const Path own = split(std::string_view(memberships).substr(at + 4), '\n').front();
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  for (const auto line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 5 || line.find(" - cgroup2 ") == std::string_view::npos) continue;
    const Path below_mount = own.lexically_relative(fields[3]);
    Path folder = (Path(fields[4]) / below_mount).lexically_normal();
    if (!below_mount.native().starts_with("..") && access((folder / "cgroup.procs").c_str(), F_OK) == 0)
      return folder;
  }
  return fail("cgroup2 is not mounted");
}

// Tests whether a child can be started directly in `group`. Some kernels, Debian's 6.1.176 among them, kill
// such a child at once if cgroup.kill was ever written in its parent's group. One test is enough, because a
// later write to that file would kill this daemon and its keepers too.
bool survives_a_fork_into(const Path& group) {
  const auto folder = open_file(group, O_RDONLY);
  const pid_t child = folder ? fork_into(folder->get()) : -1;
  if (child == 0) _exit(0);
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
}

}  // namespace

Result<CgroupSupport> find_cgroup_support() {
  const auto own = own_cgroup();
  if (!own) return fail(own.error());
  const Path trial = *own / fmt::format("score-trial-{:x}", random_id());
  if (access((*own / "cgroup.procs").c_str(), W_OK) != 0 || mkdir(trial.c_str(), 0755) != 0) {
    return fail_errno("cannot make a cgroup in {}", own->native());
  }
  const bool can_freeze = access((trial / "cgroup.freeze").c_str(), W_OK) == 0;
  const bool can_fork_into = survives_a_fork_into(trial);
  rmdir(trial.c_str());
  if (!can_freeze) return fail("this kernel cannot freeze a cgroup");
  return CgroupSupport{*own, can_fork_into};
}

pid_t fork_into(int cgroup) {
#ifdef __SANITIZE_THREAD__
  return -1;  // ThreadSanitizer can follow only fork().
#endif
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<std::uint64_t>(cgroup);
  return static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
}

}  // namespace sc
