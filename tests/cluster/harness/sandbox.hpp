// Confines a test program, so that no packet leaves it and no process, file or cgroup outlives it.
//
//   supervisor     makes the scratch folder and the cgroup, and removes them however the test ends
//   └─ init        adopts and reaps orphans; pid 1 of new pid, mount and network namespaces, given root
//      └─ test
#pragma once

#include <functional>

#include "libbase/os/files.hpp"
#include "libbase/os/process_tree.hpp"

namespace sc::test {

struct Sandbox {
  Path scratch;           // Holds the programs under test in bin/, and those that jobs run in programs/.
  Path cgroup;            // A cgroup2 group that holds the test. Empty if none could be made.
  Path freezer;           // Where the test may make a cgroup-v1 freezer group. Empty if it cannot.
  bool isolated = false;  // Whether the test runs in its own namespaces.
};

// Tests keep their files in memory, which is quicker. A benchmark uses the disk, so that it pays for its syncs.
enum class Scratch : std::uint8_t { kInMemory, kOnDisk };

const Sandbox& sandbox();
// Runs `body` in the sandbox, and returns its exit code. Call it once, before any thread starts.
int run_in_sandbox(const std::function<int()>& body, Scratch where = Scratch::kInMemory);

// Returns the living processes that the test started, directly or indirectly.
Pids started_processes();
void kill_started_processes();
// Returns whether the process is the spare keeper of a living scored, and has no attempt yet.
bool is_waiting_spare(pid_t pid);
// Waits for all processes but `expected` and waiting spares to end. If some stay, it throws and names them.
void await_no_processes_but(const Pids& expected);
// Removes the groups inside `group`, which must hold no process.
void remove_subgroups(const Path& group);
std::vector<Path> subgroups(const Path& group);

}  // namespace sc::test
