// Fits a job to the hosts that were named, and writes the config of a cluster made of them.
#pragma once

#include "libbase/config/config.hpp"
#include "score/remote/agent_protocol.hpp"
#include "score/remote/hosts.hpp"

namespace sc {

namespace pb {
class JobSpec;
}

// For a private cluster: completes the job's shape, and gives every host its slots.
Result<> fit_to_hosts(pb::JobSpec& spec, Hosts& hosts);
// For a configured one: the hosts become the job's node list.
Result<> fit_to_nodes(pb::JobSpec& spec, const Hosts& hosts, const Config& config);
// For those who expect stated slots to be filled unasked.
std::optional<std::string> unused_slots_note(const pb::JobSpec& spec, const Hosts& hosts);
// Whether these hosts, which have their slots, are enough for the job.
bool can_hold(const pb::JobSpec& spec, const Hosts& hosts);
Result<const NodeConfig*> node_named(const HostEntry& host, const Config& config);

struct Member {
  HostEntry host;
  AgentHello hello;
};
using Members = std::vector<Member>;

// Makes one member of those that are the same user on the same host, as if its name had been given twice.
// Returns the names that are left out.
Words merge_same_hosts(Members& members);
// A member on the watcher's host takes the address by which the others reach that host.
void share_watchers_address(Members& members);
Words watcher_hosts(const Members& members);
// The key file and the state folder lie beside it.
std::string private_config(const Members& members, const Words& watcher_hosts, std::uint16_t watcher_port);
std::string lasting_config(const Members& members, const Words& watcher_hosts, const Words& remote_shell);

}  // namespace sc
