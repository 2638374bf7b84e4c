// Runs the command of a `score shell` among a rank's processes, and ties its life to its visitor and to the
// attempt.
#pragma once

namespace sc {

// Makes the calling process the guard of `command`, or of the user's shell if that is empty. The command gets
// the standard streams. It is hung up on when the connection `visitor` closes, or when the job's stop signal
// comes.
[[noreturn]] void guard_shell(char** command, int visitor);

// Makes a terminal on standard input the controlling one of this process, which must lead its session. Ctrl-C
// and the window's size then reach it. It is safe between fork and exec.
void take_terminal();

}  // namespace sc
