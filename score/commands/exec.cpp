// Implements `score exec`, which runs a command on many hosts through the remote shell, without the daemons.
#include <poll.h>

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/process_settings.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/shell/host_shells.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

// A host's result waits this long for equal results of other hosts, which are then printed as one.
constexpr Duration kFoldWait = 2s;

// Adds a guard that stops the command once its input closes. ssh would leave it running after a disconnect.
std::string exec_script(const std::string& node, const Words& command) {
  std::error_code ignored;
  return fmt::format(R"(cd {} 2>/dev/null
export SCORE_NODE={}
exec 3<&0
setsid sh -c {} </dev/null 3<&- &
job=$!
(read -r _ <&3; kill -s TERM -- -$job) >/dev/null 2>&1 &
guard=$!
wait $job 2>/dev/null
code=$?
kill $guard
(exit $code))",
                     shell_quote(std::filesystem::current_path(ignored).native()), node,
                     shell_quote(shell_join(command)));
}

// Chooses the hosts, and the remote shell for each. The caller adds the script.
Result<std::vector<HostCall>> choose_calls(const Path& config_file, const ExecOptions& options) {
  HostOptions named = options.hosts;
  if (options.node_list && (named.list || named.file))
    return fail("-w cannot go with -H or --hostfile; give one of them");
  if (options.node_list) named.list = options.node_list;
  const auto hosts = read_hosts(named);
  if (!hosts) return fail(hosts.error());
  const auto shell = chosen_remote_shell(named);
  if (!shell) return fail(shell.error());

  std::vector<HostCall> calls;
  if (!hosts->empty() && !find_config(config_file)) {
    for (const HostEntry& host : *hosts) {
      const Words its_shell = shell_on(shell->value_or(Config().remote_shell), host);
      // This host may go by several names.
      if (its_shell != kShellHere || std::ranges::count(calls, kShellHere, &HostCall::shell) == 0)
        calls.push_back({host.node_name(), its_shell});
    }
    return calls;
  }
  const auto config = load_config(config_file);
  if (!config) return fail(config.error());
  const Words remote_shell = named.remote_shell ? shell->value_or(Words()) : config->remote_shell;
  for (const HostEntry& host : *hosts) {
    const auto node = node_named(host, *config);
    if (!node) return fail(node.error());
    if (std::ranges::count(calls, (*node)->name, &HostCall::name) == 0)
      calls.push_back({(*node)->name, shell_on(remote_shell, **node)});
  }
  if (!hosts->empty()) return calls;
  for (const NodeConfig& node : config->nodes) calls.push_back({node.name, shell_on(remote_shell, node)});
  return calls;
}

// Prints the output and the failures of shells that have ended, and returns the exit code for them.
int print_results(const std::vector<HostShell*>& shells) {
  HostMessages out;
  HostMessages err;
  HostMessages troubles;
  for (HostShell* shell : shells) {
    out.push_back({shell->name(), shell->out().take_body()});
    err.push_back({shell->name(), shell->err().take_body()});
    const auto& outcome = shell->outcome();
    if (outcome != 0)
      troubles.push_back(
          {shell->name(), outcome ? fmt::format("exited with status {}", *outcome) : outcome.error().message});
    if (shell->out().dropped() + shell->err().dropped() > 0)
      troubles.push_back(
          {shell->name(), fmt::format("output beyond {} was dropped", format_size(kMaxShellOutput))});
  }
  const int code = print_result(fold_output(out));
  (void)write_all(STDERR_FILENO, fold_output(err));
  print_host_notes(troubles);
  return code == 0 && !troubles.empty() ? kExitFailure : code;
}

int follow(HostShells& shells) {
  // An interrupt must still show what the slow hosts have printed, and end their remote shells.
  const Fd stop_signals = catch_stop_signals();
  std::vector<HostShell*> unprinted;
  for (HostShell& shell : shells.all()) unprinted.push_back(&shell);
  int code = 0;
  for (TimePoint print_at = kNever; !unprinted.empty();) {
    shells.step(100ms, stop_signals.get());
    if (pollfd signal{stop_signals.get(), POLLIN, 0}; poll(&signal, 1, 0) == 1) {
      for (HostShell* shell : unprinted) shell->abandon("interrupted");
      code = kExitCancelled;
    }
    const auto ended = std::ranges::stable_partition(unprinted, std::not_fn(&HostShell::ended));
    if (!ended.empty()) print_at = std::min(print_at, boot_now() + kFoldWait);
    if (boot_now() < print_at && !shells.ended()) continue;
    std::ranges::sort(ended);
    code = std::max(code, print_results({ended.begin(), ended.end()}));
    unprinted.erase(ended.begin(), ended.end());
    print_at = kNever;
    if (!unprinted.empty()) print_note("still waiting for " + fold_hostlist(shells.running()));
  }
  return code;
}

}  // namespace

int exec_everywhere(const Path& config, const ExecOptions& options) {
  if (options.command.empty())
    return report({"no command to run; give one, as in `score exec -- uptime`"}, kExitUsage);
  const auto limit = options.time ? parse_duration(*options.time) : Duration::zero();
  if (!limit)
    return report({fmt::format(R"(--time "{}" {})", options.time.value_or(""), limit.error().message)},
                  kExitUsage);
  auto calls = choose_calls(config, options);
  if (!calls) return report(calls.error(), kExitUsage);
  for (HostCall& call : *calls) {
    call.script = exec_script(call.name, options.command);
    if (*limit > 0s) call.limit = *limit;
  }
  HostShells shells(std::move(*calls));
  return follow(shells);
}

}  // namespace sc
