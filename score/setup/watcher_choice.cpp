#include "score/setup/watcher_choice.hpp"

#include <algorithm>
#include <set>

#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libbase/text/hostlist.hpp"
#include "score/client/report.hpp"
#include "score/hosts/config_hosts.hpp"

namespace sc {
namespace {

constexpr std::size_t kDefaultWatchers = 3;

const WatcherConfig* watcher_on(const Config& config, const std::string& host) {
  const auto found = std::ranges::find(config.watchers, host,
                                       [&](const WatcherConfig& one) { return host_of(config, one).name; });
  return found == config.watchers.end() ? nullptr : &*found;
}

NodeConfig host_named(const HostEntry& entry, const Config& config) {
  if (const auto node = node_named(entry, config)) return **node;
  if (const WatcherConfig* watcher = config.find_watcher(entry.host)) return host_of(config, *watcher);
  if (!names_this_host(entry.host)) return {.name = entry.node_name(), .addresses = {{entry.host, kWatchPort}}};
  // This host may be a node under another name.
  const auto node =
      std::ranges::find_if(config.nodes, [](const NodeConfig& one) { return has_address_here(one.addresses); });
  return node != config.nodes.end() ? *node
                                    : NodeConfig{.name = host_name(), .addresses = {{host_name(), kWatchPort}}};
}

std::vector<Address> configured_addresses(const Config& config, const std::string& host, std::uint16_t port) {
  std::vector<Address> addresses;
  if (const WatcherConfig* watcher = watcher_on(config, host)) {
    addresses = watcher->addresses;
  } else if (const NodeConfig* node = config.find_node(host)) {
    addresses = node->addresses;
  }
  for (Address& address : addresses) address.port = port;
  return addresses;
}

// Adds an address for each host that cannot use those of the watcher. Returns the hosts that can use none.
Result<HostMessages> probe_routes(HostAgents& agents, const Survey& survey, WatcherConfig& watcher,
                                  std::uint16_t port) {
  Words callers;
  for (const auto& [host, facts] : survey) {
    if (facts.machine != survey.at(watcher.name).machine) callers.push_back(host);
  }
  if (callers.empty()) return {};
  std::erase_if(watcher.addresses, [](const Address& address) { return address.is_loopback(); });
  Words known;
  for (const Address& address : watcher.addresses) known.push_back(address.host);
  auto request = agents.ask(watcher.name, {"listen"});
  if (!request) return fail(request.error());
  request->insert(request->begin(), {"route", join(known, ",")});
  std::set<std::string> found;
  HostMessages failures;
  for (const std::string& host : callers) {
    agents.try_to(host, *request, [&](const Result<Words>& answer) {
      if (answer) return found.insert(answer->begin(), answer->end());
      failures.push_back(
          {host, fmt::format("no route to the watcher on {}: {}", watcher.name, answer.error().message)});
    });
  }
  agents.await(callers);
  for (const std::string& host : found) watcher.addresses.push_back({host, port});
  return failures;
}

// Watchers must reach each other, and a node must reach a lone one. Of several, a node can do without some.
Result<> check_routes(const HostMessages& failures, const std::vector<NodeConfig>& watchers) {
  for (const auto& [caller, why] : failures) {
    if (watchers.size() == 1 || std::ranges::count(watchers, caller, &NodeConfig::name) > 0)
      return fail("{}: {}", caller, why);
  }
  print_host_notes(failures);
  return {};
}

}  // namespace

Result<std::vector<NodeConfig>> parse_watcher_hosts(std::string_view list, const Config& config) {
  const auto entries = parse_host_list(list);
  if (!entries) return fail(R"(--watchers "{}" {})", list, entries.error().message);
  std::vector<NodeConfig> hosts;
  for (const HostEntry& entry : *entries) {
    const NodeConfig host = host_named(entry, config);
    if (std::ranges::count(hosts, host.name, &NodeConfig::name) == 0) hosts.push_back(host);
  }
  if (hosts.empty() || hosts.size() > kMaxWatchers)
    return fail("--watchers names {}; name one, or from three to {}", count_of(hosts.size(), "host"),
                kMaxWatchers);
  if (hosts.size() == 2 && config.watch.etcd.endpoints.empty())
    return fail("--watchers names two hosts, which would stop when either fails; name one, or three");
  return hosts;
}

std::vector<NodeConfig> default_watcher_hosts(const Config& config, const Survey& survey) {
  std::vector<NodeConfig> hosts{watchers_host(config)};
  std::vector<NodeConfig> others = config.nodes;
  std::erase_if(others, [&](const NodeConfig& node) { return !survey.contains(node.name); });
  if (others.size() < kDefaultWatchers || !survey.contains(hosts.front().name)) return hosts;
  std::ranges::stable_partition(others, [&](const NodeConfig& node) { return survey.at(node.name).has_etcd; });
  std::set<std::string> machines{survey.at(hosts.front().name).machine};
  for (const NodeConfig& node : others) {
    if (hosts.size() == kDefaultWatchers || machines.contains(survey.at(node.name).machine)) continue;
    machines.insert(survey.at(node.name).machine);
    hosts.push_back(node);
  }
  if (hosts.size() < kDefaultWatchers) hosts.resize(1);
  return hosts;
}

Result<> check_watcher_hosts(const std::vector<NodeConfig>& hosts, const Config& config, const Survey& survey) {
  std::map<std::string, std::string> by_machine;
  Words lack_etcd;
  for (const NodeConfig& host : hosts) {
    if (!survey.contains(host.name)) continue;
    const HostFacts& facts = survey.at(host.name);
    const std::string& first = by_machine.try_emplace(facts.machine, host.name).first->second;
    if (first != host.name) return fail("{} and {} are one host; each watcher needs its own", first, host.name);
    if (!facts.has_scwatch)
      return fail("{} cannot be a watcher, because it has no scwatch beside its score; copy it there",
                  host.name);
    if (!facts.has_etcd) lack_etcd.push_back(host.name);
  }
  if (lack_etcd.empty() || hosts.size() == 1 || !config.watch.etcd.endpoints.empty()) return {};
  return fail(
      "standby watchers need etcd, but there is no scetcd beside score, and no etcd on PATH, on {}; install "
      "Scorewatch's package there, or copy all of build/bin/ after scripts/build; or do without standbys, with "
      "`--watchers {}`",
      fold_hostlist(lack_etcd), hosts.front().name);
}

Result<> check_own_state_folders(HostAgents& agents, const std::vector<NodeConfig>& hosts,
                                 const std::string& text) {
  if (hosts.size() == 1) return {};
  const Words names = agents.add(hosts);
  const Words request{"mark", text, fmt::format("{:x}", random_id())};
  bool is_shared = false;
  for (const std::string& host : names)
    agents.send(host, request, [&](const Words& answer) { is_shared = is_shared || !answer.empty(); });
  agents.await(names);
  if (!is_shared) return {};
  return fail(
      "{} cannot all be watchers, because they share a state folder; set cluster.state_dir to a folder on each "
      "host's own disk",
      fold_hostlist(names));
}

Result<std::vector<WatcherConfig>> find_watcher_addresses(HostAgents& agents, const Survey& survey,
                                                          const std::vector<NodeConfig>& hosts,
                                                          const Config& config,
                                                          const std::optional<Config>& previous) {
  std::vector<WatcherConfig> watchers;
  for (const NodeConfig& host : hosts) {
    const WatcherConfig* old = previous ? watcher_on(*previous, host.name) : nullptr;
    const std::uint16_t port = (old != nullptr ? *old : config.watchers.front()).addresses.front().port;
    WatcherConfig& watcher =
        watchers.emplace_back(WatcherConfig{host.name, configured_addresses(config, host.name, port)});
    if (!survey.contains(host.name) && old == nullptr)
      return fail("{} must answer before it can be a watcher", host.name);
    const auto failures =
        survey.contains(host.name) ? probe_routes(agents, survey, watcher, port) : HostMessages();
    if (!failures) return fail(failures.error());
    const auto is_old = [&](const Address& address) { return std::ranges::count(old->addresses, address) > 0; };
    if (old != nullptr && (!survey.contains(host.name) || std::ranges::all_of(watcher.addresses, is_old)))
      watcher.addresses = old->addresses;
    if (watcher.addresses.empty()) watcher.addresses = {{host.addresses.front().host, port}};
    // The probe of a running watcher has to use a port that a firewall may block.
    if (old != nullptr) continue;
    if (const auto enough = check_routes(*failures, hosts); !enough) return fail(enough.error());
  }
  return watchers;
}

}  // namespace sc
