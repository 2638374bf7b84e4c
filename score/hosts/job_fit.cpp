#include "score/hosts/job_fit.hpp"

#include <algorithm>

#include "libcomm/job/shape.hpp"
#include "score/hosts/config_hosts.hpp"

namespace sc {
namespace {

bool has_slots(const HostEntry& host) { return host.slots != 0; }

// Sums the slots of the first `count` hosts, or of all if `count` is 0.
std::uint32_t slots_of(const Hosts& hosts, std::size_t count = 0) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < hosts.size() && (count == 0 || i < count); ++i)
    sum += std::max(hosts[i].slots, 1U);
  return sum;
}

std::uint32_t nodes_wanted(const pb::JobSpec& spec, std::uint32_t cluster_nodes) {
  if (spec.nodes() != 0) return spec.nodes();
  if (!spec.node_list().empty()) return static_cast<std::uint32_t>(spec.node_list_size());
  if (spec.ranks() == 0) return cluster_nodes;
  if (spec.ranks_per_node() != 0) return divide_up(spec.ranks(), spec.ranks_per_node());
  return std::min(spec.ranks(), cluster_nodes);
}

}  // namespace

ClusterSize size_cluster(const pb::JobSpec& spec, std::uint32_t cluster_nodes) {
  const std::uint32_t nodes = nodes_wanted(spec, cluster_nodes);
  return {nodes, std::max({1U, spec.ranks_per_node(), divide_up(spec.ranks(), nodes)})};
}

Result<> fit_to_hosts(pb::JobSpec& spec, Hosts& hosts) {
  const auto count = static_cast<std::uint32_t>(hosts.size());
  const auto stated = static_cast<std::uint32_t>(std::ranges::count_if(hosts, has_slots));
  std::uint32_t open_slots = 1;
  if (stated == 0) {
    const ClusterSize size = size_cluster(spec, count);
    spec.set_nodes(size.job_nodes);
    open_slots = size.slots;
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

Result<> fit_to_nodes(pb::JobSpec& spec, const Hosts& hosts, const Config& config) {
  for (const HostEntry& host : hosts) {
    const auto node = node_named(host, config);
    if (!node) return fail(node.error());
    if (std::ranges::count(spec.node_list(), (*node)->name) == 0) spec.add_node_list((*node)->name);
  }
  if (spec.ranks() == 0 || std::ranges::none_of(hosts, has_slots)) return {};
  // A job has one limit on ranks for all its nodes, so the slots can set it only if they are all equal.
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

}  // namespace sc
