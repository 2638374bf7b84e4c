// Turns what many hosts printed into short messages for the user.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

struct HostMessage {
  std::string host;
  std::string text;
};
using HostMessages = std::vector<HostMessage>;

// Returns each distinct text once, under a heading that lists its hosts. Empty texts are left out.
std::string fold_output(const HostMessages& messages);
// Prints a note for each distinct text, which begins with the list of its hosts.
void print_host_notes(const HostMessages& messages);

// Explains why a remote shell ended, from what it printed, and adds the fix if one is known.
std::string explain_shell_failure(const Words& command, std::string_view said, int wait_status);
// Returns the last `count` lines that are not blank, joined into one line.
std::string last_lines(std::string_view text, std::size_t count);
// Strips the time, the level and the names from a daemon's log line. Any other line is returned as it is.
std::string log_message(std::string_view line);

}  // namespace sc
