// Implements `score init`, which writes a config and a key and copies them to the hosts, and `score keygen`.
#include <sys/stat.h>

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libbase/text/encoding.hpp"
#include "libbase/text/hostlist.hpp"
#include "libcomm/auth/cluster_key.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/remote/agent_group.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

constexpr Duration kCopyLimit = 30s;

// Returns the remote shell to write into the config. The config's addresses are numeric, so where possible the
// shell is given the node's name, which it is known to accept.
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

// Replaces "localhost" with this host's name, because every host would take such a node for itself.
Hosts name_this_host(Hosts hosts) {
  const std::string own = host_name();
  const auto here = std::ranges::find(hosts, "localhost", &HostEntry::host);
  if (hosts.size() == 1 || here == hosts.end() || !is_host_name(own)) return hosts;
  if (std::ranges::count(hosts, own, &HostEntry::host) == 0) {
    here->host = own;
  } else {
    hosts.erase(here);
  }
  return hosts;
}

AgentGroup find_addresses(const Hosts& hosts, const Words& shell, const RouteListener& listener) {
  HostShells agents(agent_calls(hosts, [&](const HostEntry& host) { return shell_on(shell, host); }, listener));
  AgentGroup found = await_agents(hosts, agents, listener, [](const Hosts& /*present*/) { return false; });
  for (HostShell& agent : agents.all()) agent.close_input();
  agents.finish();
  return found;
}

// Returns the config's text. A host that did not answer has its name as its address, so that it can join later.
std::string config_for(const Hosts& hosts, const Members& present, const Words& shell) {
  Members members;
  for (const HostEntry& host : hosts) {
    const auto found = std::ranges::find(present, host.host, [](const Member& one) { return one.host.host; });
    members.push_back(
        {host, {.own_host = found != present.end() ? found->hello.own_host : host.host, .port = kNodePort}});
  }
  const bool any_is_elsewhere =
      std::ranges::any_of(present, [](const Member& member) { return !member.hello.is_on_watchers_host(); });
  if (any_is_elsewhere || present.size() == hosts.size())
    return lasting_config(members, watcher_hosts(present), shell);
  // A loopback address would shut the absent hosts out, so this host goes by its name.
  for (Member& member : members)
    member.hello.own_host = names_this_host(member.host.host) ? host_name() : member.host.host;
  return lasting_config(members, {host_name()}, shell);
}

// Finds the hosts' addresses and writes the config. Returns the hosts that did not answer, with the reasons.
Result<HostMessages> write_config(const Path& file, const Hosts& hosts, const Words& shell,
                                  const Words& shell_to_keep) {
  // A firewall may be open on the watcher's own port alone, but a watcher may hold that already.
  auto listener = RouteListener::open(kWatchPort);
  if (!listener) listener = RouteListener::open(0);
  if (!listener) return fail(listener.error());
  const AgentGroup found = find_addresses(hosts, shell, *listener);
  // A host's second name adds no slots here, because a node that states none has one for each CPU.
  Hosts distinct = hosts;
  std::erase_if(distinct, [&](const HostEntry& host) { return found.is_alias(host); });
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  if (const auto written = replace_file(file, config_for(distinct, found.present, shell_to_keep)); !written)
    return fail(written.error());
  // The config holds no secret, and every user's `score` reads it.
  chmod(file.c_str(), 0644);
  print_note("wrote " + file.native());
  return found.absent;
}

// Returns a script that installs the config and the key. Only the shell's built-in commands see the key, so it
// shows in no process's arguments.
std::string copy_script(const Config& config, const std::string& text, const std::string& key, bool force) {
  const std::string file = config_path_there(config.file);
  const bool key_is_beside = config.key_file.parent_path() == config.file.parent_path();
  const std::string key_file = key_is_beside
                                   ? R"("${file%/*}"/)" + shell_quote(config.key_file.filename().native())
                                   : shell_quote(config.key_file.native());
  return fmt::format(R"sh((
set +ax
file={} key_file={} force={}
text={} key={}
holds() {{ [ "$(cat "$1" 2>/dev/null)" = "$(printf %s "$2")" ]; }}
check() {{
  [ ! -e "$1" ] || $force || holds "$1" "$2" && return
  echo "$1 differs from this host's, and was left alone; give --force to replace it" >&2
  exit 1
}}
put() {{
  holds "$1" "$2" && return
  mkdir -p "${{1%/*}}/" && draft=$(mktemp "$1.XXXXXX") && printf %s "$2" >"$draft" && chmod "$3" "$draft" &&
    mv -f "$draft" "$1"
}}
check "$key_file" "$key"
check "$file" "$text"
put "$key_file" "$key" 600 && put "$file" "$text" 644
))sh",
                     file, key_file, force, shell_quote(text), shell_quote(key));
}

// Copies the config and the key to every host that is not in `troubles`, and adds those that fail to it.
// Returns the hosts that have both files.
Result<Words> copy_to_nodes(const Config& config, bool force, HostMessages& troubles) {
  if (access(config.key_file.c_str(), F_OK) != 0) {
    if (const auto made = ClusterKey::generate(config.key_file); !made) return fail(made.error());
    print_note("wrote " + config.key_file.native());
  }
  const auto key = ClusterKey::load(config.key_file).and_then([&](const auto& /*valid*/) {
    return read_file(config.key_file);
  });
  if (!key) return fail(key.error());
  const auto text = read_file(config.file).and_then(decode_text);
  if (!text) return fail(text.error());
  if (key->find('\0') != std::string::npos)
    return fail("{} is not text; copy it by hand, or make one with `score keygen`", config.key_file.native());

  const std::string script = copy_script(config, *text, *key, force);
  Words done;
  std::vector<HostCall> calls;
  for (const NodeConfig& node : hosts_of(config)) {
    if (std::ranges::count(troubles, node.name, &HostMessage::host) > 0) continue;
    const Words shell = shell_on(config.remote_shell, node);
    if (shell == kShellHere) {
      done.push_back(node.name);
    } else {
      calls.push_back({node.name, shell, script, kCopyLimit});
    }
  }
  HostShells shells(std::move(calls));
  shells.finish();
  std::ranges::copy(shells.succeeded(troubles), std::back_inserter(done));
  return done;
}

bool has_these_nodes(const Path& file, const Hosts& hosts) {
  const auto config = load_config(file);
  return config && std::ranges::equal(config->nodes, hosts, {}, &NodeConfig::name, &HostEntry::node_name) &&
         std::ranges::equal(config->nodes, hosts, {}, &NodeConfig::slots, &HostEntry::slots);
}

int distribute(const Path& file, bool force, HostMessages troubles) {
  const auto config = load_config(file);
  if (!config) return report(config.error(), kExitUsage);
  const auto done = copy_to_nodes(*config, force, troubles);
  print_host_notes(troubles);
  if (!done) return report(done.error(), kExitFailure);
  if (!done->empty()) print_note(fmt::format("the config and the key are on {}", fold_hostlist(*done)));
  if (!troubles.empty()) return report({"once that is mended, run `score init` again"}, kExitFailure);
  print_note(find_config({}) == file
                 ? "start the cluster with `score up`"
                 : fmt::format("start the cluster with `score up -c {}`", shell_quote(file.native())));
  return 0;
}

}  // namespace

int init_cluster(const Path& config, const HostOptions& options, bool force) {
  const auto hosts = read_hosts(options).map(name_this_host);
  if (!hosts) return report(hosts.error(), kExitUsage);
  const auto chosen = chosen_remote_shell(options);
  if (!chosen) return report(chosen.error(), kExitUsage);
  std::error_code ignored;
  const Path file =
      std::filesystem::absolute(find_config(config).value_or(users_config_file()), ignored).lexically_normal();
  const bool exists = access(file.c_str(), F_OK) == 0;
  if (hosts->empty()) {
    if (exists) return distribute(file, force, {});
    return report({"name the cluster's hosts, as in `score init -H a,b,c`"}, kExitUsage);
  }
  if (exists && !force) {
    if (!options.remote_shell && has_these_nodes(file, *hosts)) return distribute(file, false, {});
    return report(
        {fmt::format("{} already exists; give --force to replace it, or -c FILE for another", file.native())},
        kExitFailure);
  }
  const Words shell = chosen->value_or(Config().remote_shell);
  const auto shell_to_keep = lasting_shell(shell, *hosts);
  if (!shell_to_keep) return report(shell_to_keep.error(), kExitUsage);
  const auto absent = write_config(file, *hosts, shell, *shell_to_keep);
  return absent ? distribute(file, force, *absent) : report(absent.error(), kExitFailure);
}

int make_key(const Path& file) {
  if (const auto made = ClusterKey::generate(file); !made) return report(made.error(), kExitFailure);
  print_note(fmt::format("wrote {}; copy it to every node, readable only by its owner", file.native()));
  return 0;
}

}  // namespace sc
