#include "score/setup/config_draft.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/remote/agent_group.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

AgentGroup find_addresses(const Hosts& hosts, const Words& shell, const RouteListener& listener) {
  HostShells agents(agent_calls(hosts, [&](const HostEntry& host) { return shell_on(shell, host); }, listener));
  AgentGroup found = await_agents(hosts, agents, listener, [](const Hosts& /*present*/) { return false; });
  for (HostShell& agent : agents.all()) agent.close_input();
  agents.finish();
  return found;
}

}  // namespace

// The config's addresses are numeric, so where possible the shell is given the node's name, which it is known
// to accept.
Result<Words> lasting_shell(Words shell, const Hosts& hosts) {
  const HostEntry& first = hosts.front();
  for (const HostEntry& host : hosts) {
    if (host.user != first.user || host.ssh_port != 0) {
      return fail(
          "{} has a user or port of its own, but a config has one remote shell for all; put that in "
          "~/.ssh/config instead",
          host.host);
    }
  }
  const bool by_name =
      std::ranges::all_of(hosts, [](const HostEntry& host) { return host.host == host.node_name(); });
  const std::string login = (first.user.empty() ? "" : first.user + "@") + (by_name ? "{node}" : "{host}");
  for (auto& word : shell) word = replace_all(word, "{host}", login);
  return shell;
}

Result<ConfigDraft> draft_config(const Hosts& hosts, const Words& shell, const Words& shell_to_keep) {
  // A firewall may be open on the watcher's own port alone, but a watcher may hold that already.
  auto listener = RouteListener::open(kWatchPort);
  if (!listener) listener = RouteListener::open(0);
  if (!listener) return fail(listener.error());
  const AgentGroup found = find_addresses(hosts, shell, *listener);
  ConfigDraft draft{{}, watcher_hosts(found.present), shell_to_keep, found.absent};
  for (const HostEntry& host : hosts) {
    // A host's second name adds no slots here, because a node that states none has one for each CPU.
    if (found.is_alias(host)) continue;
    const auto member =
        std::ranges::find(found.present, host.host, [](const Member& one) { return one.host.host; });
    // A host that did not answer has its name as its address, so that it can join later.
    draft.members.push_back(
        {host,
         {.own_host = member != found.present.end() ? member->hello.own_host : host.host, .port = kNodePort}});
  }
  const bool all_are_here =
      std::ranges::all_of(found.present, [](const Member& one) { return one.hello.is_on_watchers_host(); });
  if (!all_are_here || found.absent.empty()) return draft;
  // A loopback address would shut the absent hosts out, so this host goes by its name.
  for (Member& member : draft.members)
    member.hello.own_host = names_this_host(member.host.host) ? host_name() : member.host.host;
  draft.own_addresses = {host_name()};
  return draft;
}

}  // namespace sc
