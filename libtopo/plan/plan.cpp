#include "libtopo/plan/plan.hpp"

#include <algorithm>
#include <array>

namespace sc::topo {
namespace {

constexpr unsigned kMinMtu = 1280;
constexpr unsigned kMaxMtu = 65520;
// The private ranges are 10/8, 172.16/12 and 192.168/16.
constexpr std::array kPrivate{Subnet{0x0a000000, 8}, Subnet{0xac100000, 12}, Subnet{0xc0a80000, 16}};
// The reserved ranges are "this network", loopback, link-local, and multicast with all that follows it.
constexpr std::array kReserved{Subnet{0, 8}, Subnet{0x7f000000, 8}, Subnet{0xa9fe0000, 16},
                               Subnet{0xe0000000, 3}};

Result<> check_fit(Shape shape, std::size_t nodes, const std::vector<PlannedPort>& ports) {
  if (shape == Shape::kPair && nodes != 2) return fail("a pair is 2 nodes, and --nodes names {}", nodes);
  if (nodes < 2) return fail("a fabric needs at least 2 nodes, and --nodes names {}", nodes);
  if (shape != Shape::kRing) return {};
  if (nodes == 2) return fail("a ring needs at least 3 nodes; for 2, use `score fabric plan pair`");
  if (ports.size() != 2) return fail("a ring uses 2 ports of each node, not {}", ports.size());
  if (ports[0].interfaces.size() != ports[1].interfaces.size())
    return fail("--interfaces: a ring cables one port to the other, so both need equally many interfaces");
  return {};
}

// Port 0 goes to the next node's port 1. The first node's two cables come first.
std::vector<PlannedSegment> ring_segments(std::size_t nodes) {
  std::vector<PlannedSegment> segments{{.ends = {{0, 0}, {1, 1}}}, {.ends = {{0, 1}, {nodes - 1, 0}}}};
  for (std::size_t node = 1; node + 1 < nodes; ++node) segments.push_back({.ends = {{node, 0}, {node + 1, 1}}});
  return segments;
}

// Each port meets the same port of the other nodes.
std::vector<PlannedSegment> parallel_segments(std::size_t nodes, std::size_t ports) {
  std::vector<PlannedSegment> segments(ports);
  for (std::size_t port = 0; port < ports; ++port) {
    for (std::size_t node = 0; node < nodes; ++node) segments[port].ends.push_back({node, port});
  }
  return segments;
}

// Returns whether the addresses stay out of the reserved ranges, and do not cross the edge of a private one.
bool is_usable(std::uint64_t begin, std::uint64_t end) {
  const auto overlaps = [&](Subnet range) { return begin < range.base + range.size() && range.base < end; };
  const auto straddles = [&](Subnet range) {
    return overlaps(range) && (begin < range.base || end > range.base + range.size());
  };
  return std::ranges::none_of(kReserved, overlaps) && std::ranges::none_of(kPrivate, straddles);
}

// Gives each twin of each segment a subnet of its own, since twins on one subnet answer each other's ARP
// requests.
Result<> assign_addresses(Plan& plan, Subnet first) {
  std::uint64_t base = first.base;
  for (auto& segment : plan.segments) {
    const auto [some_node, its_port] = segment.ends.front();
    for (auto twins = plan.nodes[some_node].ports[its_port].interfaces.size(); twins > 0; --twins) {
      const auto subnet = static_cast<std::uint32_t>(base);
      segment.subnets.push_back(fmt::format("{}/{}", ipv4_text(subnet), first.prefix_length));
      base += first.size();
      if (!is_usable(first.base, base)) {
        return fail(
            "--first-subnet: the plan would use {}, which is reserved or leaves the private range; start "
            "elsewhere, such as at 10.100.0.0/{}",
            segment.subnets.back(), std::max(first.prefix_length, 16U));
      }
      for (const auto [node, port] : segment.ends)
        plan.nodes[node].ports[port].addresses.push_back(ipv4_text(subnet + plan.nodes[node].host_number));
    }
  }
  return {};
}

}  // namespace

Result<Plan> make_plan(const PlanRequest& request) {
  const auto shape = parse_shape(request.shape);
  if (!shape) return fail(shape.error());
  const auto subnet = parse_first_subnet(request.first_subnet);
  if (!subnet) return fail(subnet.error());
  const auto nodes = parse_nodes(request.nodes, *subnet);
  if (!nodes) return fail(nodes.error());
  const auto ports = parse_ports(request, *shape);
  if (!ports) return fail(ports.error());
  const auto mtu = parse_number<unsigned>(request.mtu);
  if (!mtu || *mtu < kMinMtu || *mtu > kMaxMtu)
    return fail(R"(--mtu "{}" is not a number from {} to {})", request.mtu, kMinMtu, kMaxMtu);
  if (const auto fits = check_fit(*shape, nodes->size(), *ports); !fits) return fail(fits.error());

  Plan plan{.shape = *shape,
            .netplan_name = request.profile.empty() ? "40-fabric.yaml" : "40-cx7.yaml",
            .prefix_length = subnet->prefix_length,
            .mtu = *mtu,
            .nodes = *nodes};
  for (auto& node : plan.nodes) node.ports = *ports;
  plan.segments =
      *shape == Shape::kRing ? ring_segments(nodes->size()) : parallel_segments(nodes->size(), ports->size());
  return assign_addresses(plan, *subnet).map([&] { return std::move(plan); });
}

}  // namespace sc::topo
