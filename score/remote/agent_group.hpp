// Starts an agent on each host, and collects their hellos.
#pragma once

#include "score/remote/beacon.hpp"
#include "score/remote/host_shells.hpp"
#include "score/remote/remote_plan.hpp"

namespace sc {

// The command that starts `sh` on a host.
using ShellFor = std::function<Words(const HostEntry&)>;

std::vector<HostCall> agent_calls(const Hosts& hosts, const ShellFor& shell_for, const Beacon& beacon);

struct AgentGroup {
  Members present;  // in the hosts' order
  Troubles absent;
  Words aliases;  // further names of hosts that are present

  bool is_alias(const HostEntry& host) const;
  // The hosts without the aliases, whose slots go to the names that stay.
  Hosts distinct(Hosts hosts) const;
};

// Waits for every host, but only briefly for stragglers once those present are `enough`.
AgentGroup muster(const Hosts& hosts, HostShells& agents, const Beacon& beacon,
                  const std::function<bool(const Hosts&)>& enough);

}  // namespace sc
