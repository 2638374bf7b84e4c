// Finds processes through /proc.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace sc {

using Pids = std::vector<pid_t>;

struct ProcessInfo {
  std::string name;
  char state = '?';  // as ps shows it
  pid_t parent = 0;
  long threads = 0;

  // A process whose first thread has exited shows as a zombie while its other threads run.
  bool dead() const { return state == 'X' || (state == 'Z' && threads <= 1); }
};

std::optional<ProcessInfo> inspect_process(pid_t pid);
Pids all_processes();
Pids children_of(pid_t parent);
// Parents come before their children. The roots are not included.
Pids descendants_of(const Pids& roots);
// Reads a list of pids separated by blanks, as the kernel writes them.
Pids parse_pids(std::string_view text);

// Children first: a parent's death can make the kernel wake its stopped children.
void signal_processes(const Pids& parents_first, int signal);
// "pid 4242 (python, state D, in nfs_wait_on_request)", for the first few.
std::string describe_processes(const Pids& pids);

}  // namespace sc
