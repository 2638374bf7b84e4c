#include "libbase/config/config.hpp"

#include <algorithm>
#include <set>

#include "libbase/config/config_table.hpp"
#include "libbase/config/event_types.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/encoding.hpp"
#include "libbase/text/hostlist.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kMaxGpus = 1024;
constexpr std::string_view kSystemConfig = "/etc/scorewatch/cluster.toml";
constexpr std::size_t kMaxNetworks = 16;
// Each node gets its own copy of its section's settings, so a small file can take a lot of memory.
constexpr std::size_t kMaxNodeSettingBytes = 64 * kMiB;

Path home() { return environment_value("HOME"); }

Path default_state_dir() {
  if (geteuid() == 0) return "/var/lib/scorewatch";
  const Path state_home = environment_value("XDG_STATE_HOME");
  return (state_home.empty() ? home() / ".local/state" : state_home) / "scorewatch";
}

// Resolves a path from the config, which may start at the home folder or at the folder of `file`.
Path resolve_path(const Path& file, const std::string& path) {
  if (path.starts_with("~/")) return home() / path.substr(2);
  std::error_code ignored;
  return (std::filesystem::absolute(file, ignored).parent_path() / path).lexically_normal();
}

void read_path(ConfigTable& table, const std::string& key, const Path& file, Path& target) {
  table.text(key, [&](const std::string& path) -> Result<> {
    if (path.empty()) return fail("is empty; give a path");
    if (path.starts_with('$') || (path.starts_with('~') && !path.starts_with("~/"))) {
      return fail("needs a shell to expand it; write the path out, or start it with ~/");
    }
    target = resolve_path(file, path);
    return {};
  });
}

// Returns true for a near miss of a placeholder, such as {Host} or {nodename}. Other braces, as in ${HOST}, may
// belong to a script.
bool has_misspelled_placeholder(std::string_view word) {
  for (auto open = word.find('{'); open != std::string_view::npos; open = word.find('{', open + 1)) {
    const auto name = word.substr(open + 1, word.find('}', open) - open - 1);
    if (name == "node" || name == "host" || word.substr(0, open).ends_with('$')) continue;
    const std::string lower = to_lower(trim(name));
    if (is_host_name(lower) && (lower.starts_with("node") || lower.starts_with("host"))) return true;
  }
  return false;
}

// Reads a command and checks it strictly, because most first run when a node has already failed.
void read_command(ConfigTable& table, const std::string& key, const Path& file, Words& target) {
  table.command(key, target);
  if (target.empty()) return;
  std::string& program = target.front();
  const bool is_path = program.find('/') != std::string::npos;
  if (program.empty() || program.find(is_path ? " {" : " ") != std::string::npos) {
    table.reject(key, R"(must start with the program alone, and quote each word apart: ["ssh", "{host}"])");
  }
  if (std::ranges::any_of(target, has_misspelled_placeholder)) {
    table.reject(key, "has an unknown placeholder; only {node} and {host} are filled in");
  }
  if (is_path) program = resolve_path(file, program);
}

void read_cluster(ConfigTable table, Config& config) {
  table.require("key_file", R"(key_file = "cluster.key" under [cluster], and run `score keygen cluster.key`)");
  read_path(table, "key_file", config.file, config.key_file);
  config.state_dir = default_state_dir();
  read_path(table, "state_dir", config.file, config.state_dir);
  config.copy_dir = config.state_dir;
  read_path(table, "copy_dir", config.file, config.copy_dir);
  std::string transport;
  table.choice("transport", {"auto", "tcp", "rdma"}, transport);
  if (transport == "tcp") config.transport = Transport::kTcp;
  if (transport == "rdma") config.transport = Transport::kRdma;
  read_command(table, "remote_shell", config.file, config.remote_shell);
  if (config.remote_shell.empty())
    table.reject("remote_shell", R"(is empty; the default is ["ssh", "{host}"])");
  table.text("output_limit", [&](const std::string& text) {
    return parse_size(text).and_then([&](std::uint64_t bytes) -> Result<> {
      if (bytes < kMiB) return fail("is too small; the least is 1MiB");
      config.output_limit = bytes;
      return {};
    });
  });
  table.flag("admit_users", config.admits_users);
  table.text("user_group", [&](const std::string& name) -> Result<> {
    if (trim(name).empty()) return fail("is empty; name a Unix group, or leave the key out");
    config.user_group = trim(name);
    return {};
  });
  table.finish();
}

Result<> add_etcd_endpoint(std::string_view url, EtcdConfig& etcd) {
  constexpr std::uint16_t kEtcdPort = 2379;
  const bool uses_tls = url.starts_with("https://");
  if (!uses_tls && !url.starts_with("http://")) return fail(R"(must list URLs such as "https://etcd1:2379")");
  if (!etcd.endpoints.empty() && uses_tls != etcd.uses_tls)
    return fail("mixes http and https; use one of them");
  etcd.uses_tls = uses_tls;
  url.remove_prefix(url.find("//") + 2);
  if (url.ends_with('/')) url.remove_suffix(1);
  return parse_address(url, kEtcdPort).map([&](const Address& one) { etcd.endpoints.push_back(one); });
}

void read_etcd(ConfigTable& table, const Path& file, EtcdConfig& etcd) {
  table.texts("etcd", [&](const std::string& url) { return add_etcd_endpoint(trim(url), etcd); });
  for (const auto& [key, target] : {std::pair{"etcd_ca_file", &etcd.ca_file},
                                    {"etcd_cert_file", &etcd.cert_file},
                                    {"etcd_key_file", &etcd.key_file}}) {
    read_path(table, key, file, *target);
    if (table.has(key) && (etcd.endpoints.empty() || !etcd.uses_tls))
      table.reject(key, "has no use without https URLs in watch.etcd");
  }
  if (table.has("etcd_cert_file")) table.require("etcd_key_file", "the key of watch.etcd_cert_file");
  if (table.has("etcd_key_file")) table.require("etcd_cert_file", "the certificate of watch.etcd_key_file");
}

void read_watcher_addresses(ConfigTable& table, WatcherConfig& watcher) {
  table.texts("address", [&](const std::string& text) {
    return parse_address(text, kWatchPort).map([&](const Address& one) { watcher.addresses.push_back(one); });
  });
  if (table.has("address") && watcher.addresses.empty()) table.reject("address", "names no address");
}

// Reads one [[watcher]] section, which must come after the nodes have been read.
void read_watcher(ConfigTable table, std::size_t count, Config& config) {
  WatcherConfig watcher;
  table.require("name", R"(name = "n1" under [[watcher]])");
  table.text("name", [&](const std::string& name) -> Result<> {
    if (!is_host_name(name)) return fail("is not one host's name; give each watcher a [[watcher]] of its own");
    if (config.find_watcher(name) != nullptr) return fail("names a watcher a second time");
    if (count > kMaxWatchers) return fail("is one of {} watchers; the most is {}", count, kMaxWatchers);
    if (count == 2 && config.watch.etcd.endpoints.empty())
      return fail("is one of two watchers, which would stop when either fails; have one, or three");
    watcher.name = name;
    return {};
  });
  read_watcher_addresses(table, watcher);
  table.finish();
  if (const NodeConfig* node = config.find_node(watcher.name); node != nullptr && watcher.addresses.empty()) {
    for (const Address& address : node->addresses) watcher.addresses.push_back({address.host, kWatchPort});
  }
  if (watcher.addresses.empty()) watcher.addresses.push_back({watcher.name, kWatchPort});
  const std::uint16_t port = watcher.addresses.front().port;
  const bool has_one_port =
      std::ranges::all_of(watcher.addresses, [&](const Address& one) { return one.port == port; });
  if (count > 1 && (!has_one_port || port == 0 || port > UINT16_MAX - 2))
    table.reject("address", "must have one port, and leave the next two free for etcd");
  config.watchers.push_back(std::move(watcher));
}

// Returns the name of the node that has one of the watcher's addresses, or else the first address's host.
std::string name_of_only_watcher(const Config& config) {
  const std::vector<Address>& addresses = config.watchers.front().addresses;
  for (const NodeConfig& node : config.nodes) {
    for (const Address& address : addresses) {
      if (node.name == address.host || std::ranges::count(node.addresses, address.host, &Address::host) > 0)
        return node.name;
    }
  }
  return addresses.empty() ? "" : addresses.front().host;
}

void read_watch(ConfigTable table, bool lists_watchers, Config& config) {
  const Path& file = config.file;
  WatchConfig& watch = config.watch;
  if (lists_watchers) {
    table.texts("address", [](const std::string& /*text*/) -> Result<> {
      return fail("is for a watcher that runs alone; with [[watcher]] sections, give each its own address");
    });
  } else {
    table.require("address", R"(address = "head:9990" under [watch], naming the host that runs scwatch)");
    read_watcher_addresses(table, config.watchers.emplace_back());
  }
  read_etcd(table, file, watch.etcd);
  table.duration("timeout", 100ms, watch.timeout);
  watch.heartbeat = watch.timeout / 8;
  table.duration("heartbeat", 1ms, watch.heartbeat);
  // An idle node has no lease to renew, so once a second is enough, if that is at most a third of the timeout.
  if (!table.has("heartbeat") && watch.timeout >= 3s) watch.idle_heartbeat = 1s;
  if (watch.heartbeat > watch.timeout / 3) {
    table.reject("heartbeat",
                 fmt::format("is too slow to renew a lease; the most is {}, a third of the timeout",
                             format_duration(watch.timeout / 3)));
  }
  table.duration("patience", 0s, watch.patience);
  table.duration("kill_timeout", 100ms, watch.kill_timeout);
  table.duration("command_timeout", 100ms, watch.command_timeout);
  table.duration("health_interval", 100ms, watch.health_interval);
  table.text("min_free_memory", [&](const std::string& text) {
    return parse_size(text).map([&](std::uint64_t bytes) { watch.min_free_memory = bytes; });
  });
  table.duration("memory_deadline", 0s, watch.memory_deadline);
  table.duration("straggler_after", 0s, watch.straggler_after);
  table.duration("time_slice", 10ms, watch.time_slice);
  std::string on_timeout;
  table.choice("on_timeout", {"job", "cluster"}, on_timeout);
  watch.on_timeout = on_timeout == "cluster" ? OnTimeout::kCluster : OnTimeout::kJob;
  table.count("retries", 0, watch.retries);
  read_command(table, "revive_command", file, watch.revive_command);
  read_command(table, "fence_command", file, watch.fence_command);
  read_command(table, "local_action", file, watch.local_action);
  read_command(table, "remote_action", file, watch.remote_action);
  read_command(table, "give_up_action", file, watch.give_up_action);
  table.finish();
}

void read_links(ConfigTable table, const Path& file, LinksConfig& links) {
  table.duration("stable_for", 0s, links.stable_for);
  table.duration("deadline", 100ms, links.deadline);
  read_command(table, "subnet_manager_command", file, links.subnet_manager_command);
  table.finish();
}

Result<> add_event_pattern(const std::string& text, Words& patterns) {
  const std::string pattern = to_lower(trim(text));
  Words known(kWatcherEventTypes.begin(), kWatcherEventTypes.end());
  known.insert(known.end(), kAlertEventTypes.begin(), kAlertEventTypes.end());
  if (std::ranges::any_of(known, [&](const std::string& type) { return event_type_matches(pattern, type); })) {
    patterns.push_back(pattern);
    return {};
  }
  const auto meant = closest_word(pattern, known);
  return fail(R"(has "{}", which is no type of event; {})", printable(text),
              meant ? fmt::format(R"(did you mean "{}"?)", *meant)
                    : fmt::format(R"(use a pattern such as "node.*", or any of {})", join(known, ", ")));
}

void read_alerts(ConfigTable& table, const Path& file, BcastConfig& bcast) {
  read_command(table, "notify_command", file, bcast.notify_command);
  Words patterns;
  table.texts("notify_events", [&](const std::string& text) { return add_event_pattern(text, patterns); });
  if (table.has("notify_events")) bcast.notify_events = patterns;
  table.duration("notify_timeout", 100ms, bcast.notify_timeout);
  table.duration("notify_interval", 100ms, bcast.notify_interval);
  for (const auto& word : bcast.notify_command) {
    if (word != "{node}" && word != "{host}") continue;
    table.reject("notify_command", "has no placeholders; it gets the events as JSON on its standard input");
  }
}

void read_bcast(ConfigTable table, const Path& file, BcastConfig& bcast) {
  for (const auto& [key, target] : {std::pair{"listen", &bcast.listen}, {"http", &bcast.http}}) {
    table.text(key, [address = target](const std::string& text) {
      return parse_address(text, address->port).map([&](const Address& parsed) { *address = parsed; });
    });
  }
  read_alerts(table, file, bcast);
  table.finish();
}

Result<> add_names(const std::string& list, std::set<std::string>& taken, std::vector<NodeConfig>& group) {
  const auto names = expand_hostlist(list);
  if (!names) return fail(names.error());
  if (taken.size() + names->size() > kMaxHosts) return fail("makes more than {} nodes in all", kMaxHosts);
  for (const auto& name : *names) {
    if (!is_host_name(name)) return fail("is not a node name; use letters, digits, '.', '-' and '_'");
    if (taken.contains(name)) return fail("names {} a second time; each node needs its own name", name);
    taken.insert(name);
    group.emplace_back().name = name;
  }
  return {};
}

Result<> add_network(const std::string& pattern, std::vector<NodeConfig>& group) {
  const auto addresses = expand_addresses(pattern, kNodePort);
  if (!addresses) return fail(addresses.error());
  if (addresses->size() != group.size()) {
    return fail("gives {} for {}; each entry is one network, and needs an address for every name",
                count_of(addresses->size(), "host"), count_of(group.size(), "node"));
  }
  if (group.front().addresses.size() == kMaxNetworks) return fail("has more than {} networks", kMaxNetworks);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].addresses.push_back((*addresses)[i]);
  return {};
}

std::size_t bytes_of(const Words& words) {
  std::size_t bytes = 0;
  for (const auto& word : words) bytes += sizeof(std::string) + word.size();
  return bytes;
}

// What the [[node]] sections that were read so far have used of the limits.
struct NodeTotals {
  std::set<std::string> names;
  std::size_t setting_bytes = 0;
  bool has_problem = false;  // Only one problem is reported, so later host lists are not worth expanding.
};

void read_nodes(ConfigTable table, NodeTotals& totals, Config& config) {
  std::vector<NodeConfig> group;
  table.require("name", R"(name = "n[1-4]" under [[node]])");
  table.texts("name", [&](const std::string& list) {
    return totals.has_problem ? Result<>() : add_names(list, totals.names, group);
  });
  if (group.empty()) table.reject("name", "names no node");
  table.texts("address", [&](const std::string& pattern) {
    return totals.has_problem ? Result<>() : add_network(pattern, group);
  });
  NodeConfig shared;
  table.count("slots", 1, shared.slots);
  std::uint32_t gpus = 0;
  table.count("gpus", 0, gpus);
  if (gpus > kMaxGpus) table.reject("gpus", fmt::format("is more than a node may have, which is {}", kMaxGpus));
  if (table.has("gpus")) shared.gpus = gpus;
  table.flag("spare", shared.spare);
  Words links;
  table.texts("links", [&](const std::string& port) -> Result<> {
    if (trim(port).empty() || trim(port).find_first_of(" ,/") != std::string::npos) {
      return fail(R"(must list one port in each string, such as ["enp1s0f0np0", "mlx5_0:1"])");
    }
    links.emplace_back(trim(port));
    return {};
  });
  if (table.has("links")) shared.links = links;
  read_path(table, "watchdog_device", config.file, shared.watchdog_device);
  read_command(table, "health_command", config.file, shared.health_command);
  table.finish();
  totals.setting_bytes += group.size() * (bytes_of(links) + bytes_of(shared.health_command) +
                                          shared.watchdog_device.native().size());
  if (totals.setting_bytes > kMaxNodeSettingBytes) {
    return table.reject(
        "name", fmt::format("takes the settings of all the nodes past {}; shorten links or health_command",
                            format_size(kMaxNodeSettingBytes)));
  }
  for (auto& node : group) {
    if (node.addresses.empty()) {
      if (!parse_address(node.name, kNodePort)) table.reject("name", "is not a host's name; add an address");
      node.addresses.push_back({node.name, kNodePort});
    }
    node.slots = shared.slots;
    node.gpus = shared.gpus;
    node.spare = shared.spare;
    node.links = shared.links;
    node.watchdog_device = shared.watchdog_device;
    node.health_command = shared.health_command;
    config.nodes.push_back(std::move(node));
  }
}

std::uint64_t fingerprint_of(std::string_view text) {
  std::string settings;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with('#')) settings += trim(line);
  }
  return std::hash<std::string>()(settings);
}

}  // namespace

const WatcherConfig* Config::find_watcher(std::string_view name) const {
  const auto found = std::ranges::find(watchers, name, &WatcherConfig::name);
  return found == watchers.end() ? nullptr : &*found;
}

const NodeConfig* Config::find_node(std::string_view name) const {
  const auto found = std::ranges::find(nodes, name, &NodeConfig::name);
  return found == nodes.end() ? nullptr : &*found;
}

Words fill_placeholders(Words command, const NodeConfig& node) {
  for (auto& word : command)
    word = replace_all(replace_all(word, "{node}", node.name), "{host}", node.addresses.front().host);
  return command;
}

std::optional<Path> find_config(const Path& given) {
  if (!given.empty()) return given;
  if (Path named = environment_value("SCORE_CONFIG"); !named.empty()) return named;
  for (const Path& usual : {home() / ".config/scorewatch/cluster.toml", Path(kSystemConfig)}) {
    if (usual.is_absolute() && access(usual.c_str(), F_OK) == 0) return usual;
  }
  return {};
}

Result<Config> load_config(const Path& given) {
  const auto file = find_config(given);
  if (!file) {
    return fail("no config found; give --config FILE, set SCORE_CONFIG, or write {} or {}",
                "~/.config/scorewatch/cluster.toml", kSystemConfig);
  }
  return read_file(*file, kMaxConfigBytes).and_then([&](const std::string& bytes) {
    return parse_config(bytes, *file);
  });
}

Result<Config> parse_config(std::string_view bytes, const Path& file) {
  const auto document = parse_toml(bytes, file);
  if (!document) return fail(document.error());
  Config config;
  config.file = file;
  ConfigProblems problems{file, {}, {}};
  ConfigTable root(&*document, "", problems);
  read_cluster(root.section("cluster"), config);
  std::vector<ConfigTable> watchers = root.sections("watcher");
  read_watch(root.section("watch"), !watchers.empty(), config);
  read_links(root.section("links"), file, config.links);
  read_bcast(root.section("bcast"), file, config.bcast);
  root.require("node", R"(a [[node]] section with name = "n[1-4]")");
  NodeTotals totals;
  for (auto& table : root.sections("node")) {
    totals.has_problem = problems.bad_value.has_value();
    read_nodes(std::move(table), totals, config);
  }
  for (ConfigTable& table : watchers) read_watcher(std::move(table), watchers.size(), config);
  if (watchers.empty()) config.watchers.front().name = name_of_only_watcher(config);
  config.fingerprint = fingerprint_of(decode_text(bytes).value_or(""));
  root.finish();
  if (auto problem = problems.first()) return fail(std::move(*problem));
  return config;
}

}  // namespace sc
