// Starts child processes, and reads and changes this process's own settings.
#pragma once

#include <sys/types.h>

#include <vector>

#include "libbase/os/files.hpp"

namespace sc {

// Starts `argv` in a new session, with default signals and no shell. The child's descriptor i is `fds[i]`, or
// /dev/null for -1; it gets no others. Blocks until the exec, so a daemon's loop hands it to a Worker.
Result<pid_t> spawn(const Words& argv, const std::vector<int>& fds);

// Returns whether systemd sets this variable for the daemon alone, which must not pass it on to children.
bool is_service_variable(std::string_view name);

// Returns the null-terminated array that exec takes. It points into `words`.
std::vector<char*> c_array(const Words& words);
// Returns a descriptor that becomes readable when the process ends.
Fd open_pidfd(pid_t pid);

// Returns this program's path as it was at the first call, so that after an upgrade it names the new file.
const Path& own_program();
// Returns the path of another of our programs if it is beside this one, or else its name, to search PATH for.
Path sibling_program(std::string_view name);
std::string host_name();
Words own_environment();
// Returns a variable's value, which is empty if it is not set.
std::string environment_value(const char* name);

// Raises the calling thread's CPU priority, where that is allowed. New threads and children do not inherit it.
void raise_thread_priority();
// Makes the allocator keep a few MiB that were freed. Each piece of output passes through large buffers, which
// would otherwise be mapped and faulted in afresh.
void reuse_large_buffers();

}  // namespace sc
