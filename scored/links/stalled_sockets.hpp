// Finds the TCP sockets whose peer has stopped answering, and the processes that hold them.
#pragma once

#include <map>
#include <set>

#include "libbase/os/process_tree.hpp"

namespace sc {

// The sockets, as "socket:[INODE]", by the address of their peer.
using StalledSockets = std::map<std::string, std::set<std::string>>;

// Reads the lines of /proc/net/tcp and /proc/net/tcp6.
StalledSockets find_stalled_sockets(std::string_view table);
// This reads /proc, and so can block.
bool hold_any_socket(const Pids& processes, const std::set<std::string>& sockets);

}  // namespace sc
