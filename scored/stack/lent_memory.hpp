// Lets a program read the memory of a process whose ancestor it is not, which Yama would forbid.
//
// The program's calls of process_vm_readv are handed to us by seccomp, and we answer them from the descriptor
// that the tracer has opened. It gains no more than the tracer has: that one process, for reading.
#pragma once

#include "libbase/text/text.hpp"
#include "scored/stack/traced_process.hpp"

namespace sc {

// Runs the command, and returns its standard output. A failure quotes the first line of its errors.
Result<std::string> run_with_memory_of(const TracedProcess& process, const Words& command);

}  // namespace sc
