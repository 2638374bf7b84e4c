// Starting child processes, and settings of this one.
#pragma once

#include <sys/types.h>

#include <vector>

#include "libbase/os/files.hpp"

namespace sc {

// Starts `argv` in a new session, with default signals and no shell. The child's descriptor i is `fds[i]`, or
// /dev/null for -1; it gets no others. Blocks until the exec, so a daemon's loop hands it to a Worker.
Result<pid_t> spawn(const Words& argv, const std::vector<int>& fds);

// Whether systemd sets this variable for one process, which must not pass it on.
bool is_service_variable(std::string_view name);

// The null-terminated array that exec wants. It points into `words`.
std::vector<char*> c_array(const Words& words);
// Readable once the process has ended.
Fd open_pidfd(pid_t pid);

// This program's file, as it was when first asked, so that it names the new file after an upgrade.
const Path& own_program();
// Another of our programs: beside this one, or else by its bare name for a search of PATH.
Path sibling_program(std::string_view name);
std::string host_name();
Words own_environment();
// Empty if unset.
std::string environment_value(const char* name);

// Asks for the CPU ahead of ordinary work, where allowed. Only the calling thread gains: new threads and
// children do not inherit it.
void raise_thread_priority();

}  // namespace sc
