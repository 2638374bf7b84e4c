// Turns the hosts whose agents have answered into the config of a cluster.
#pragma once

#include "score/hosts/hosts.hpp"
#include "score/remote/agent_protocol.hpp"

namespace sc {

struct Member {
  HostEntry host;
  AgentHello hello;
  Words more_addresses;  // For hosts that cannot reach hello.own_host.
};
using Members = std::vector<Member>;

// Merges members that are the same user on the same host, as if one name had been given twice. Returns the
// names that are left out.
Words merge_same_hosts(Members& members);
// Gives each member on the watcher's host the address by which the others reach that host.
void unify_watcher_address(Members& members);
// Returns each distinct address by which the members reach the watcher.
Words watcher_hosts(const Members& members);
std::string toml_list(const Words& words);
// These return a config's text. The key file, and a private cluster's state folder, lie beside the config.
std::string private_config(const Members& members, const Words& watcher_hosts, std::uint16_t watcher_port);
std::string lasting_config(const Members& members, const Words& watcher_hosts, const Words& remote_shell);

}  // namespace sc
