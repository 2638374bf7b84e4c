// Runs another program to its end, and returns what it printed.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Returns the standard output. If the program fails, the error holds the end of its standard error.
Result<std::string> run_program(const Words& argv, std::string_view input = "", Duration limit = 40s);

}  // namespace sc
