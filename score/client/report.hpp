// Prints results and errors directly. These calls block, so a command that must stay responsive uses a Console.
#pragma once

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/os/fd.hpp"

namespace sc {

inline constexpr int kExitBrokenPipe = kExitSignalBase + SIGPIPE;

// Returns the line "score: MESSAGE", with any control characters escaped.
std::string note_line(std::string_view message);
void print_note(std::string_view message);
// Prints the warning, and asks whether to go ahead. Standard input must be a terminal.
bool user_agrees(std::string_view warning);
// Prints the error, and returns `exit_code`.
int report(const Error& error, int exit_code);
// Makes report() return 125 whatever it is given. The subcommands that pass on a rank's exit code call this,
// because their own 1 or 2 would be mistaken for the rank's.
void leave_low_exit_codes_to_the_job();
// Writes to standard output, and returns the exit code: 0 if that worked.
int print_result(std::string_view text);
// Reports a failed write to standard output, and returns the exit code. A closed pipe gets no message.
int report_write_failure(const Error& error);

}  // namespace sc
