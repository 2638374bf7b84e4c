// Builds the command that gives a shell on a host.
//
// The only command that a remote shell is ever given is `sh`, and the script follows on standard input. So it
// does not matter how the remote shell quotes, or which shell the user logs in with, and `ps` shows no secret.
#pragma once

#include "libbase/config/config.hpp"
#include "score/hosts/hosts.hpp"

namespace sc {

// Parses --remote-shell, or else $SCORE_REMOTE_SHELL. Returns nothing if neither is set.
Result<std::optional<Words>> chosen_remote_shell(const HostOptions& options);
// Splits the command as a shell would, and adds {host} if it has no placeholder.
Result<Words> parse_remote_shell(const std::string& text);

inline const Words kShellHere{"sh"};

// Returns the command that starts `sh` on the host. For this host, that is kShellHere.
Words shell_on(const Words& remote_shell, const HostEntry& host);
Words shell_on(const Words& remote_shell, const NodeConfig& node);

// Returns the config's path on another host, as shell text. A user's own config is in their home on each host.
std::string config_path_there(const Path& config_file);
Path users_config_file();

}  // namespace sc
