#include "score/setup/host_agents.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/remote/agent.hpp"
#include "score/setup/agent_messages.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

constexpr Duration kGreetingLimit = 30s;
constexpr Duration kWaitReminder = 5s;

// A store may be large, and the network slow.
Duration limit_for(const std::string& verb) {
  return verb == "export" || verb == "fetch" || verb == "import" ? 5min : 1min;
}

}  // namespace

// An agent ends when its input closes, but a login that hangs would not.
HostAgents::~HostAgents() {
  for (HostShell& shell : shells_.all()) {
    if (shell.logging_in()) shell.abandon("no longer needed");
  }
}

std::string HostAgents::add(const NodeConfig& host) {
  Agent& agent = agents_[host.name];
  if (agent.shell.empty()) {
    agent.shell = shell_on(remote_shell_, host);
    agent.number = ++added_;
  }
  return host.name;
}

Words HostAgents::add(const std::vector<NodeConfig>& hosts) {
  Words names;
  for (const NodeConfig& host : hosts) names.push_back(add(host));
  return names;
}

bool HostAgents::is_here(const std::string& host) const { return agents_.at(host).shell == kShellHere; }

bool HostAgents::has_trouble(const std::string& host) const {
  return std::ranges::count(troubles_, host, &HostMessage::host) > 0;
}

// A failed login fails each of the host's requests, and is worth telling once.
void HostAgents::add_trouble(const HostMessage& trouble) {
  const auto is_same = [&](const HostMessage& one) {
    return one.host == trouble.host && one.text == trouble.text;
  };
  if (std::ranges::any_of(troubles_, is_same)) return;
  // Hosts answer in any order, but are folded into a list only in their own.
  const auto number_of = [this](const HostMessage& one) {
    return agents_.contains(one.host) ? agents_.at(one.host).number : 0;
  };
  troubles_.insert(std::ranges::upper_bound(troubles_, number_of(trouble), {}, number_of), trouble);
}

void HostAgents::try_to(const std::string& host, const Words& request, OnAnswer on_answer) {
  agents_.at(host).requests.push_back(
      {encode_message(request), limit_for(request.front()), std::move(on_answer)});
}

void HostAgents::send(const std::string& host, const Words& request,
                      std::function<void(const Words&)> on_success) {
  try_to(host, request, [this, host, on_success = std::move(on_success)](const Result<Words>& answer) {
    if (!answer) return add_trouble({host, answer.error().message});
    if (on_success) on_success(*answer);
  });
}

Result<Words> HostAgents::ask(const std::string& host, const Words& request) {
  Result<Words> outcome;
  try_to(host, request, [&](const Result<Words>& answer) { outcome = answer; });
  await({host});
  return outcome.map_error([&](const Error& error) { return Error{host + ": " + error.message}; });
}

Words HostAgents::ask_all(const Words& hosts, const Words& request) {
  Words answered;
  for (const std::string& host : hosts)
    send(host, request, [&](const Words& /*answer*/) { answered.push_back(host); });
  await(hosts);
  Words in_order = hosts;
  std::erase_if(in_order, [&](const std::string& host) { return std::ranges::count(answered, host) == 0; });
  return in_order;
}

void HostAgents::await(const Words& hosts, std::optional<Duration> limit) {
  const TimePoint deadline = limit ? boot_now() + *limit : kNever;
  for (TimePoint reminder = boot_now() + kWaitReminder; boot_now() < deadline; shells_.step()) {
    for (auto& [name, agent] : agents_) advance(name, agent);
    Words awaited = hosts;
    std::erase_if(awaited, [this](const std::string& host) { return agents_.at(host).requests.empty(); });
    if (awaited.empty()) return;
    if (boot_now() < reminder) continue;
    print_note("still waiting for " + fold_hostlist(awaited));
    reminder = kNever;
  }
}

void HostAgents::advance(const std::string& name, Agent& agent) {
  if (agent.requests.empty()) return;
  if (!agent.failure) {
    if (!agent.shell_index) {
      agent.shell_index = shells_.all().size();
      shells_.all().emplace_back(
          HostCall{name, agent.shell, agent_script("serve " + config_path_there(file_)), kGreetingLimit});
    }
    HostShell& shell = shells_.all()[*agent.shell_index];
    take_answers(agent, shell);
    if (boot_now() >= agent.deadline)
      shell.abandon(fmt::format("no answer within {}", format_duration(agent.requests.front().limit)));
    if (shell.ended()) agent.failure = shell.trouble();
  }
  for (; agent.failure && !agent.requests.empty(); agent.requests.pop_front())
    agent.requests.front().on_answer(fail(Error{*agent.failure}));
}

// The agent's first message is its machine. Nothing may be sent before that, or `sh` could read it.
void HostAgents::take_answers(Agent& agent, HostShell& shell) {
  agent.received += shell.out().take_body();
  for (auto message = take_message(agent.received); message && !agent.requests.empty();
       message = take_message(agent.received)) {
    if (agent.machine.empty()) {
      agent.machine = message->back();
      shell.lift_limit();
      continue;
    }
    Result<Words> answer = fail(Error{message->back()});
    if (message->front() == kAnswerOk) answer = Words(message->begin() + 1, message->end());
    const OnAnswer on_answer = std::move(agent.requests.front().on_answer);
    agent.requests.pop_front();
    agent.deadline = kNever;
    on_answer(answer);
  }
  if (agent.machine.empty() || agent.requests.empty()) return;
  for (Request& request : agent.requests) shell.send(std::exchange(request.bytes, {}));
  agent.deadline = std::min(agent.deadline, boot_now() + agent.requests.front().limit);
}

}  // namespace sc
