#include "libbase/os/process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "libbase/text/units.hpp"

namespace sc {

Result<pid_t> spawn(const Words& argv, const std::vector<int>& fds) {
  // First copy each descriptor above the child's range, so that none is overwritten before its turn.
  const int count = static_cast<int>(fds.size());
  std::vector<Fd> sources;
  for (const int fd : fds) {
    sources.emplace_back(fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, count));
    if (fd >= 0 && !sources.back()) return fail_errno("cannot run {}", argv.front());
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const Fd& source : sources) {
    if (source) {
      posix_spawn_file_actions_adddup2(&actions, source.get(), target);
    } else {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    }
    ++target;
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  Words environment = own_environment();
  std::erase_if(environment,
                [](std::string_view entry) { return is_service_variable(entry.substr(0, entry.find('='))); });
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv.front().c_str(), &actions, &attributes, c_array(argv).data(),
                                 c_array(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail(Error{fmt::format("cannot run {}: {}", argv.front(), errno_text(error)), error});
  return pid;
}

bool is_service_variable(std::string_view name) {
  return name == "NOTIFY_SOCKET" || name == "WATCHDOG_USEC" || name == "WATCHDOG_PID";
}

std::vector<char*> c_array(const Words& words) {
  std::vector<char*> pointers;
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// This makes the system call itself, because glibc 2.36's wrapper does not link from C++.
Fd open_pidfd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

const Path& own_program() {
  static const Path path = link_target("/proc/self/exe");
  return path;
}

Path sibling_program(std::string_view name) {
  const Path beside = own_program().parent_path() / name;
  return access(beside.c_str(), X_OK) == 0 ? beside : Path(name);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Words own_environment() {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void raise_thread_priority() {
  // A priority that is not the default was somebody's choice, so it stays.
  if (getpriority(PRIO_PROCESS, 0) != 0 || sched_getscheduler(0) != SCHED_OTHER) return;
  const sched_param none{};
  if (sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &none) == 0) setpriority(PRIO_PROCESS, 0, -15);
}

void reuse_large_buffers() {
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(4 * kMiB));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(8 * kMiB));
}

}  // namespace sc
