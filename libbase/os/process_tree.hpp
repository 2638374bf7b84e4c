// Finds processes through /proc.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sc {

using Pids = std::vector<pid_t>;

struct ProcessInfo {
  std::string name;
  char state = '?';  // The letter that ps shows.
  pid_t parent = 0;
  long threads = 0;
  pid_t session = 0;
  std::uint64_t cpu_ticks = 0;

  // Returns whether the process has ended. One whose first thread has exited is a zombie while others still
  // run.
  bool dead() const { return state == 'X' || (state == 'Z' && threads <= 1); }
};

std::optional<ProcessInfo> inspect_process(pid_t pid);
std::optional<ProcessInfo> inspect_thread(pid_t process, pid_t thread);
// Returns the kernel function in which a thread sleeps, or an empty string.
std::string kernel_wait_of(pid_t thread);
// Returns the name of the file that a process runs, without its folder.
std::string program_of(pid_t pid);
Pids all_processes();
Pids children_of(pid_t parent);
// Returns the descendants of `roots`, without the roots themselves. Parents come before their children.
Pids descendants_of(const Pids& roots);
// Reads a list of pids separated by blanks, as the kernel writes them.
Pids parse_pids(std::string_view text);

// Signals children before their parents, because a parent's death can make the kernel wake stopped children.
void signal_processes(const Pids& parents_first, int signal);
// Describes the first few processes, each like "pid 4242 (python, state D, in nfs_wait_on_request)".
std::string describe_processes(const Pids& pids);

}  // namespace sc
