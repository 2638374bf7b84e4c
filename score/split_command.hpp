// Finds where the options of `score run` end and the user's command begins. The option parser never sees the
// command, so it cannot take a word of it for an option or a list.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// Removes the command, and any `--` before it, from `arguments`, and returns it. The first argument is the
// subcommand. `with_values` names the options that take a value, dashes included.
Words take_command(Words& arguments, const Words& with_values);

}  // namespace sc
