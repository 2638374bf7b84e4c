// Reads the command line, and runs the subcommand that it names.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// Returns the exit code. `arguments` leaves out the program's name.
int run_command_line(Words arguments);

}  // namespace sc
