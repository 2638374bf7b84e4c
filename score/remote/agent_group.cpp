#include "score/remote/agent_group.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/remote/agent.hpp"

namespace sc {
namespace {

constexpr Duration kHelloLimit = 30s;
// This is counted from the latest hello.
constexpr Duration kStragglerWait = 5s;

}  // namespace

bool AgentGroup::is_alias(const HostEntry& host) const {
  return std::ranges::count(aliases, host.node_name()) > 0;
}

Hosts AgentGroup::distinct(Hosts hosts) const {
  for (HostEntry& host : hosts) {
    const auto member = std::ranges::find(present, host.host, [](const Member& one) { return one.host.host; });
    if (member != present.end()) host = member->host;
  }
  std::erase_if(hosts, [this](const HostEntry& host) { return is_alias(host); });
  return hosts;
}

std::vector<HostCall> agent_calls(const Hosts& hosts, const ShellFor& shell_for,
                                  const RouteListener& listener) {
  const std::string script = agent_script("node " + shell_join(listener.directions()));
  std::vector<HostCall> calls;
  for (const HostEntry& host : hosts) calls.push_back({host.node_name(), shell_for(host), script, kHelloLimit});
  return calls;
}

AgentGroup await_agents(const Hosts& hosts, HostShells& agents, const RouteListener& listener,
                        const std::function<bool(const Hosts&)>& enough) {
  std::vector<std::optional<AgentHello>> hellos(hosts.size());
  Hosts present;
  TimePoint deadline = boot_now() + kStragglerWait;
  for (Words awaited = agents.running(); !awaited.empty();) {
    if (boot_now() >= deadline) {
      if (enough(present)) break;
      print_note("still waiting for " + fold_hostlist(awaited));
      deadline = kNever;
    }
    agents.step(100ms, listener.fd());
    listener.answer_callers();
    awaited.clear();
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      HostShell& agent = agents.all()[i];
      if (hellos[i] || agent.ended()) continue;
      hellos[i] = decode_hello(agent.out().body());
      if (hellos[i]) {
        agent.lift_limit();
        present.push_back(hosts[i]);
        deadline = boot_now() + kStragglerWait;
      } else {
        awaited.push_back(agent.name());
      }
    }
  }
  AgentGroup result;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    HostShell& agent = agents.all()[i];
    if (const auto& hello = hellos[i]; hello && !agent.ended()) {
      result.present.push_back({hosts[i], *hello});
      continue;
    }
    agent.abandon(fmt::format("no answer {} after the other hosts", format_duration(kStragglerWait)));
    result.absent.push_back({agent.name(), agent.trouble()});
  }
  result.aliases = merge_same_hosts(result.present);
  for (HostShell& agent : agents.all()) {
    if (std::ranges::count(result.aliases, agent.name()) > 0) agent.close_input();
  }
  unify_watcher_address(result.present);
  return result;
}

}  // namespace sc
