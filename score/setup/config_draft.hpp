// Drafts the config of a new cluster from a list of hosts, with this host as its only watcher.
#pragma once

#include "score/remote/members.hpp"
#include "score/shell/host_messages.hpp"

namespace sc {

struct ConfigDraft {
  Members members;
  Words own_addresses;  // Those by which the members reach this host.
  Words remote_shell;
  HostMessages absent;

  std::string text() const { return lasting_config(members, own_addresses, remote_shell); }
};

// Returns the remote shell to write into the config, or why no one shell reaches all the hosts.
Result<Words> lasting_shell(Words shell, const Hosts& hosts);
// Logs in to each host through `shell`, to find the addresses by which it and this host reach each other.
Result<ConfigDraft> draft_config(const Hosts& hosts, const Words& shell, const Words& shell_to_keep);

}  // namespace sc
