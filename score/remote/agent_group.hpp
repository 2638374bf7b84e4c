// Starts an agent on each host, and collects their hellos.
#pragma once

#include "score/remote/members.hpp"
#include "score/remote/route_probe.hpp"
#include "score/shell/host_shells.hpp"

namespace sc {

// Returns the command that starts `sh` on a host.
using ShellFor = std::function<Words(const HostEntry&)>;

std::vector<HostCall> agent_calls(const Hosts& hosts, const ShellFor& shell_for, const RouteListener& listener);

struct AgentGroup {
  Members present;  // In the order in which the hosts were named.
  HostMessages absent;
  Words aliases;  // Further names of hosts that are present.

  bool is_alias(const HostEntry& host) const;
  // Returns the hosts without the aliases. An alias's slots go to the name that stays.
  Hosts distinct(Hosts hosts) const;
};

// Waits for every agent's hello, but only briefly for stragglers once the hosts that are present are `enough`.
AgentGroup await_agents(const Hosts& hosts, HostShells& agents, const RouteListener& listener,
                        const std::function<bool(const Hosts&)>& enough);

}  // namespace sc
