#include "libtopo/plan/request.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <map>
#include <set>

#include "libbase/text/address.hpp"
#include "libbase/text/hostlist.hpp"

namespace sc::topo {
namespace {

constexpr std::string_view kSparkPorts = "enp1s0f0np0+enP2p1s0f0np0,enp1s0f1np1+enP2p1s0f1np1";

// Splits the text at commas and blanks, but not inside a range such as "n[1,3]".
Words split_entries(std::string_view text) {
  Words entries(1);
  bool in_range = false;
  for (const char letter : text) {
    if (letter == '[' || letter == ']') in_range = letter == '[';
    if (!in_range && (letter == ',' || letter == ' ')) {
      entries.emplace_back();
    } else {
      entries.back() += letter;
    }
  }
  std::erase(entries, "");
  return entries;
}

Result<> check_nodes(const std::vector<PlannedNode>& nodes, Subnet subnet) {
  std::set<std::string> names;
  std::map<std::uint32_t, std::string> owners;
  for (const auto& node : nodes) {
    if (!is_host_name(node.name))
      return fail(R"(--nodes: "{}" is not a host name; use letters, digits, ".", "-" and "_")", node.name);
    if (names.contains(node.name)) return fail("--nodes names {} twice", node.name);
    names.insert(node.name);
    if (node.host_number == 0 || node.host_number > subnet.size() - 2) {
      return fail(
          "--nodes: {} would be host {}, but a /{} subnet has hosts 1 to {}; choose another number, or a "
          "larger --first-subnet",
          node.name, node.host_number, subnet.prefix_length, subnet.size() - 2);
    }
    const auto [owner, is_new] = owners.emplace(node.host_number, node.name);
    if (!is_new)
      return fail("--nodes: {} and {} would both be host {}; give each its own number", owner->second,
                  node.name, node.host_number);
  }
  return {};
}

Result<std::vector<PlannedPort>> parse_interfaces(std::string_view text) {
  std::vector<PlannedPort> ports;
  std::set<std::string_view> seen;
  for (const auto& entry : split(text, ',')) {
    PlannedPort port{.number = static_cast<unsigned>(ports.size())};
    for (auto name : split(entry, '+')) {
      name = trim(name);
      if (!is_host_name(name) || name.size() >= IFNAMSIZ)
        return fail(R"(--interfaces: "{}" is not an interface's name; `ip link` lists them)", name);
      if (seen.contains(name)) return fail("--interfaces names {} twice", name);
      seen.insert(name);
      port.interfaces.emplace_back(name);
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

Result<std::vector<PlannedPort>> spark_ports(std::string_view chosen) {
  auto all = parse_interfaces(kSparkPorts).value();
  if (chosen == "0,1") return all;
  if (chosen == "0" || chosen == "1") return std::vector{all[chosen == "0" ? 0 : 1]};
  return fail(R"(--ports "{}": a DGX Spark has two; write 0, 1 or 0,1)", chosen);
}

}  // namespace

std::string ipv4_text(std::uint32_t address) {
  return fmt::format("{}.{}.{}.{}", address >> 24U, address >> 16U & 0xffU, address >> 8U & 0xffU,
                     address & 0xffU);
}

Result<Shape> parse_shape(std::string_view text) {
  if (text == "pair") return Shape::kPair;
  if (text == "ring") return Shape::kRing;
  if (text == "switch") return Shape::kSwitch;
  return fail(R"(there is no shape "{}"; plan a pair, a ring or a switch)", text);
}

Result<Subnet> parse_first_subnet(std::string_view text) {
  const auto parts = split(text, '/');
  const auto length = parts.size() == 2 ? parse_number<unsigned>(parts[1]) : std::nullopt;
  in_addr address{};
  if (!length || *length < 8 || *length > 30 ||
      inet_pton(AF_INET, std::string(parts[0]).c_str(), &address) != 1)
    return fail(R"(--first-subnet "{}" is not an IPv4 subnet from /8 to /30, such as 192.168.100.0/24)", text);
  const Subnet subnet{ntohl(address.s_addr), *length};
  if (const auto host_part = static_cast<std::uint32_t>(subnet.base % subnet.size()); host_part != 0)
    return fail("--first-subnet {} is a host's address; its subnet is {}/{}", text,
                ipv4_text(subnet.base - host_part), *length);
  return subnet;
}

Result<std::vector<PlannedNode>> parse_nodes(std::string_view text, Subnet subnet) {
  std::vector<PlannedNode> nodes;
  std::uint32_t next = 1;
  for (const auto& entry : split_entries(text)) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos) {
      const auto number = parse_number<std::uint32_t>(entry.substr(equals + 1));
      if (!number || equals == 0)
        return fail(R"(--nodes: "{}" is not a name and the last part of its addresses, such as spark1=20)",
                    entry);
      next = *number;
    }
    const auto names = expand_hostlist(entry.substr(0, equals));
    if (!names) return fail(R"(--nodes "{}": {})", entry, names.error().message);
    if (nodes.size() + names->size() > kMaxHosts) return fail("--nodes names more than {} nodes", kMaxHosts);
    for (const auto& name : *names) nodes.push_back({.name = name, .host_number = next++});
  }
  if (const auto checked = check_nodes(nodes, subnet); !checked) return fail(checked.error());
  return nodes;
}

Result<std::vector<PlannedPort>> parse_ports(const PlanRequest& request, Shape shape) {
  if (request.profile.empty() == request.interfaces.empty())
    return fail(
        "give either --profile dgx-spark, or the ports' names, such as --interfaces ens1f0np0,ens1f1np1");
  if (!request.interfaces.empty()) {
    if (!request.ports.empty())
      return fail("--ports goes with --profile; with --interfaces, name only those to use");
    return parse_interfaces(request.interfaces);
  }
  if (request.profile != "dgx-spark")
    return fail(R"(there is no profile "{}"; use dgx-spark, or name the ports with --interfaces)",
                request.profile);
  if (!request.ports.empty()) return spark_ports(request.ports);
  return spark_ports(shape == Shape::kRing ? "0,1" : "0");
}

}  // namespace sc::topo
