// Signal names, and what a wait status means.
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"

namespace sc {

// Parses a signal such as "TERM", "sigterm" or "15".
Result<int> parse_signal(std::string_view text);
bool is_signal(int number);
// Returns a name such as "SIGTERM".
std::string signal_name(int number);

// Returns the code that a shell would give: the exit status, or 128 plus the signal.
int exit_code_of(int wait_status);
// Returns words such as "exited with status 3" or "was killed by SIGSEGV".
std::string describe_exit(int wait_status);

}  // namespace sc
