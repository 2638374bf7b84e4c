// Signal names, and what a wait status means.
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"

namespace sc {

// "TERM", "sigterm" or "15".
Result<int> parse_signal(std::string_view text);
bool is_signal(int number);
// "SIGTERM"
std::string signal_name(int number);

// The code a shell would give: the exit status, or 128 plus the signal.
int exit_code_of(int wait_status);
// "exited with status 3", "was killed by SIGSEGV"
std::string describe_exit(int wait_status);

}  // namespace sc
