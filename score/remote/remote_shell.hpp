// How to get a shell on a host, and what to tell the user when that fails.
//
// The only command that a remote shell is ever given is `sh`, and the script follows on standard input. So it
// does not matter how the remote shell quotes, or which shell the user logs in with, and `ps` shows no secret.
#pragma once

#include "libbase/config/config.hpp"
#include "score/remote/hosts.hpp"

namespace sc {

// --remote-shell if given, then $SCORE_REMOTE_SHELL. Nothing if neither is set.
Result<std::optional<Words>> chosen_remote_shell(const HostOptions& options);
// Splits at blanks outside quotes, and adds {host} if there is no placeholder.
Result<Words> parse_remote_shell(std::string_view text);

inline const Words kShellHere{"sh"};

bool names_this_host(std::string_view host);
// The command that starts `sh` there. This host needs no remote shell.
Words shell_on(const Words& remote_shell, const HostEntry& host);
Words shell_on(const Words& remote_shell, const NodeConfig& node);

// A script that runs `score agent ARGUMENTS`, from the folder that `score` has here, or else from PATH.
// The arguments are shell text.
std::string agent_script(const Path& own_folder, std::string_view arguments);
// The config's path as shell text. A user's own config is in their home on each host, wherever that is.
std::string config_path_there(const Path& config_file);
Path users_config_file();

// The cause, from what a remote shell said before it ended, and the fix if one is known.
std::string explain_shell_failure(const Words& command, std::string_view said, int wait_status);
// The last `count` lines that are not blank, as one.
std::string last_lines(std::string_view text, std::size_t count);
// A daemon's log line without its time, level and names. Any other line is left as it is.
std::string log_message(std::string_view line);

}  // namespace sc
