// Reads the command line, and runs the subcommand that it names.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// `arguments` leaves out the program's name. Returns the exit code.
int run_command_line(Words arguments);

}  // namespace sc
