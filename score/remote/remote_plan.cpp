#include "score/remote/remote_plan.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "score/local/local_plan.hpp"
#include "score/remote/remote_shell.hpp"

namespace sc {
namespace {

bool has_slots(const HostEntry& host) { return host.slots != 0; }

// Of the first `count` hosts, or of all for 0.
std::uint32_t slots_of(const Hosts& hosts, std::size_t count = 0) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < hosts.size() && (count == 0 || i < count); ++i)
    sum += std::max(hosts[i].slots, 1U);
  return sum;
}

std::string toml_list(const Words& words) {
  Words quoted;
  for (const auto& word : words)
    quoted.push_back('"' + replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"") + '"');
  return "[" + join(quoted, ", ") + "]";
}

std::string watch_section(const Words& hosts, std::uint16_t port) {
  Words addresses;
  for (const auto& host : hosts) addresses.push_back(Address{host, port}.text());
  return fmt::format("[watch]\naddress = {}\n", toml_list(addresses));
}

std::string node_sections(const Members& members) {
  std::string text;
  for (const auto& [host, hello] : members) {
    text += fmt::format("\n[[node]]\nname = \"{}\"\naddress = \"{}\"\n", host.node_name(),
                        Address{hello.own_host, hello.port}.text());
    if (has_slots(host)) text += fmt::format("slots = {}\n", host.slots);
  }
  return text;
}

}  // namespace

Result<> fit_to_hosts(pb::JobSpec& spec, Hosts& hosts) {
  const auto count = static_cast<std::uint32_t>(hosts.size());
  const auto stated = static_cast<std::uint32_t>(std::ranges::count_if(hosts, has_slots));
  std::uint32_t open_slots = 1;
  if (stated == 0) {
    const LocalPlan plan = plan_local_job(spec, count);
    spec.set_nodes(plan.job_nodes);
    open_slots = plan.slots;
  } else {
    if (spec.ranks() == 0 && spec.nodes() == 0) spec.set_nodes(count);
    // Hosts with no stated slots share the ranks that the others have no room for.
    const std::uint32_t left = spec.ranks() - std::min(spec.ranks(), slots_of(hosts));
    if (stated < count)
      open_slots = std::max(1 + (left + count - stated - 1) / (count - stated), spec.ranks_per_node());
  }
  for (HostEntry& host : hosts) host.slots = has_slots(host) ? host.slots : open_slots;
  if (can_hold(spec, hosts)) return {};
  if (spec.nodes() > count)
    return fail("the job needs {}, but has only {}", count_of(spec.nodes(), "node"), count_of(count, "host"));
  return fail(
      "the job's ranks do not fit the {} of its hosts; ask for fewer, or give more slots, as in \"{}:8\"",
      count_of(slots_of(hosts), "slot"), hosts.front().host);
}

Result<const NodeConfig*> node_named(const HostEntry& host, const Config& config) {
  if (const NodeConfig* node = config.find_node(host.node_name())) return node;
  Words names;
  for (const NodeConfig& node : config.nodes) {
    const bool is_here = names_this_host(host.host) && names_this_host(node.name);
    if (is_here || std::ranges::count(node.addresses, host.host, &Address::host) > 0) return &node;
    names.push_back(node.name);
  }
  return fail("{} is not a node of the cluster in {}, which has {}", host.host, config.file.native(),
              printable(fold_hostlist(names), 200));
}

Result<> fit_to_nodes(pb::JobSpec& spec, const Hosts& hosts, const Config& config) {
  for (const HostEntry& host : hosts) {
    const auto node = node_named(host, config);
    if (!node) return fail(node.error());
    if (std::ranges::count(spec.node_list(), (*node)->name) == 0) spec.add_node_list((*node)->name);
  }
  if (spec.ranks() == 0 || std::ranges::none_of(hosts, has_slots)) return {};
  // A job has one such limit for all its nodes.
  if (spec.ranks_per_node() == 0 &&
      std::ranges::count(hosts, hosts.front().slots, &HostEntry::slots) == std::ssize(hosts))
    spec.set_ranks_per_node(hosts.front().slots);
  return {};
}

std::optional<std::string> unused_slots_note(const pb::JobSpec& spec, const Hosts& hosts) {
  const std::uint32_t slots = slots_of(hosts);
  if (spec.ranks() != 0 || spec.nodes() != 0 || spec.ranks_per_node() != 0 || slots == hosts.size()) return {};
  return fmt::format("running one rank on each host; add -n {} to use every slot, as mpirun would", slots);
}

bool can_hold(const pb::JobSpec& spec, const Hosts& hosts) {
  Hosts roomiest = hosts;
  for (HostEntry& host : roomiest) {
    if (spec.ranks_per_node() != 0) host.slots = std::min(host.slots, spec.ranks_per_node());
  }
  std::ranges::sort(roomiest, std::greater(), &HostEntry::slots);
  const std::uint64_t ranks =
      spec.ranks() != 0 ? spec.ranks() : std::uint64_t{spec.nodes()} * std::max(spec.ranks_per_node(), 1U);
  return hosts.size() >= spec.nodes() && slots_of(roomiest, spec.nodes()) >= ranks;
}

Words merge_same_hosts(Members& members) {
  Members merged;
  Words left_out;
  for (Member& member : members) {
    const auto same = std::ranges::find_if(merged, [&](const Member& earlier) {
      return earlier.hello.machine == member.hello.machine && earlier.host.user == member.host.user;
    });
    if (same == merged.end()) {
      merged.push_back(std::move(member));
      continue;
    }
    const std::uint32_t slots = std::max(same->host.slots, 1U) + std::max(member.host.slots, 1U);
    // To every other host, "localhost" would mean itself.
    if (same->host.host == "localhost") std::swap(*same, member);
    same->host.slots = slots;
    left_out.push_back(member.host.node_name());
  }
  members = std::move(merged);
  return left_out;
}

void share_watchers_address(Members& members) {
  const auto is_elsewhere = [](const Member& member) { return !member.hello.is_on_watchers_host(); };
  const auto other = std::ranges::find_if(members, is_elsewhere);
  const std::string address = other != members.end() ? other->hello.watcher_host : "127.0.0.1";
  for (Member& member : members) {
    if (!is_elsewhere(member)) member.hello.watcher_host = member.hello.own_host = address;
  }
}

Words watcher_hosts(const Members& members) {
  Words hosts;
  for (const Member& member : members) {
    const std::string& host = member.hello.watcher_host;
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  return hosts;
}

// A new scored knows nothing of its ports' past, so each launch waits for all of stable_for.
std::string private_config(const Members& members, const Words& watcher_hosts, std::uint16_t watcher_port) {
  return fmt::format(
      "[cluster]\nkey_file = \"cluster.key\"\nstate_dir = \"state\"\nadmit_users = false\n\n"
      "[links]\nstable_for = \"1s\"\n\n{}{}",
      watch_section(watcher_hosts, watcher_port), node_sections(members));
}

std::string lasting_config(const Members& members, const Words& watcher_hosts, const Words& remote_shell) {
  return fmt::format(
      "# The same on every host: after a change, copy it with `score init --force`.\n\n"
      "[cluster]\nkey_file = \"cluster.key\"\nremote_shell = {}\n\n{}{}",
      toml_list(remote_shell), watch_section(watcher_hosts, kWatchPort), node_sections(members));
}

}  // namespace sc
