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
  Path scratch;           // has the programs under test in bin/, and those that jobs run in programs/
  Path cgroup;            // a cgroup2 group that holds the test; empty if none could be made
  Path freezer;           // where the test may make a cgroup-v1 freezer group; empty if it cannot
  bool isolated = false;  // in its own namespaces
};

// Memory is quicker for tests. A benchmark must pay for its syncs.
enum class Scratch : std::uint8_t { kInMemory, kOnDisk };

const Sandbox& sandbox();
// Runs `body` in the sandbox, and returns its exit code. Call it once, before any thread starts.
int run_in_sandbox(const std::function<int()>& body, Scratch where = Scratch::kInMemory);

// The living processes that the test started, however indirectly.
Pids started_processes();
void kill_started_processes();
// Waits for all but `expected` to end, and throws naming any that stay.
void await_no_processes_but(const Pids& expected);
// Removes the groups inside `group`, which must hold no process.
void remove_subgroups(const Path& group);
std::vector<Path> subgroups(const Path& group);

}  // namespace sc::test
