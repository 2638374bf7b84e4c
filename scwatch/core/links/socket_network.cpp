#include "scwatch/core/links/socket_network.hpp"

#include <algorithm>
#include <ranges>

namespace sc {
namespace {

// One address of one interface.
struct Attachment {
  const NodeLinks* member;
  const pb::Interface* interface;
  std::string with_prefix;
  std::string address;
};

// Each member's attachment to one network.
using Network = std::map<const NodeLinks*, Attachment>;

// Returns whether two nodes run under one kernel, and so have all their addresses in common.
bool are_one_host(const Node& one, const Node& other) {
  return &one == &other || (!one.boot_id().empty() && kernel_of(one.boot_id()) == kernel_of(other.boot_id()));
}

// Returns the members' attachments by subnet. An address that two hosts have, such as docker0's, leads to
// neither, so its whole subnet is left out.
std::map<std::string, Network> find_subnets(const NetworkMembers& members) {
  std::map<std::string, Network> subnets;
  std::map<std::string, const Node*> holders;
  std::set<std::string> private_subnets;
  for (const NodeLinks* member : members) {
    for (const pb::Interface& interface : member->interfaces) {
      for (const std::string& text : interface.addresses()) {
        const auto subnet = subnet_of(text);
        if (!subnet) continue;
        const std::string address = text.substr(0, text.find('/'));
        holders.try_emplace(address, member->node);
        if (!are_one_host(*holders.at(address), *member->node)) private_subnets.insert(*subnet);
        subnets[*subnet].try_emplace(member, Attachment{member, &interface, text, address});
      }
    }
  }
  for (const auto& subnet : private_subnets) subnets.erase(subnet);
  return subnets;
}

bool is_configured(const Attachment& attachment) {
  return std::ranges::count(attachment.member->node->config().addresses, attachment.address, &Address::host) >
         0;
}

bool carries_heartbeats(const Attachment& attachment) {
  return std::ranges::any_of(attachment.member->node->paths().all(), [&](const NodePath& path) {
    return path.up && path.device == attachment.interface->name();
  });
}

bool is_on_a_port(const Attachment& attachment) {
  return std::ranges::any_of(attachment.member->ports | std::views::values, [&](const PortWatch& port) {
    return std::ranges::count(port.report.addresses(), attachment.with_prefix) > 0;
  });
}

// Returns a value that is greater for an attachment that is better for data. A virtual interface may claim any
// rate and lead nowhere, so it comes last unless something shows that it works.
auto speed_of(const Attachment& attachment, bool is_proven) {
  const bool is_link_local = attachment.address.starts_with("169.254.");
  const bool is_ipv4 = attachment.address.find(':') == std::string::npos;
  return std::tuple(!is_link_local, is_proven || is_configured(attachment) || is_on_a_port(attachment), is_ipv4,
                    !attachment.interface->wireless(), attachment.interface->rate_mbps());
}

// Returns the best subnet that all the members are on, or null if there is none.
const Network* best_subnet(const std::map<std::string, Network>& subnets, const NetworkMembers& members,
                           bool config_comes_first) {
  const auto merit = [&](const Network* subnet) {
    const Attachment& first = subnet->at(members.front());
    const bool is_proven = std::ranges::any_of(*subnet | std::views::values, carries_heartbeats);
    return std::tuple(config_comes_first && is_configured(first), speed_of(first, is_proven),
                      is_configured(first));
  };
  std::vector<const Network*> shared;
  for (const Network& subnet : subnets | std::views::values) {
    if (std::ranges::all_of(members, [&](const NodeLinks* member) { return subnet.contains(member); }))
      shared.push_back(&subnet);
  }
  return shared.empty() ? nullptr : std::ranges::max(shared, {}, merit);
}

// Returns the attachment by which a member reaches the watcher at this address. On the watcher's own host the
// path is loopback, so there it is the attachment by which the others reach it.
std::optional<Attachment> attachment_towards(const std::map<std::string, Network>& subnets,
                                             const NodeLinks& member, const std::string& watcher_address) {
  const auto paths = member.node->paths().all();
  const auto path = std::ranges::find_if(paths, [&](const NodePath& one) {
    return one.up && one.transport == "tcp" && one.address == watcher_address;
  });
  if (path == paths.end()) return {};
  std::vector<Attachment> candidates;
  for (const Network& subnet : subnets | std::views::values) {
    const auto found = subnet.find(&member);
    if (found != subnet.end() && ((*path).device == "lo" || (*path).device == found->second.interface->name()))
      candidates.push_back(found->second);
  }
  if (candidates.empty()) return {};
  const std::string watcher_host = parse_address(watcher_address, kWatchPort).value_or(Address()).host;
  return std::ranges::max(candidates, {}, [&](const Attachment& one) {
    const auto port = member.ports.find(one.interface->name());
    const bool is_a_cable = port != member.ports.end() && port->second.far_node != nullptr;
    return std::tuple(one.address == watcher_host, is_configured(one), !is_a_cable, speed_of(one, false));
  });
}

// Nodes on different subnets that all reach the watcher at one address are on one routed network.
Network routed_network(const std::map<std::string, Network>& subnets, const NetworkMembers& members) {
  for (const NodePath& path : members.front()->node->paths().all()) {
    Network network;
    for (const NodeLinks* member : members) {
      const auto attachment = attachment_towards(subnets, *member, path.address);
      if (!attachment) break;
      network.emplace(member, *attachment);
    }
    if (network.size() == members.size()) return network;
  }
  return {};
}

// Returns the first member's address from the config. The others must be able to reach it, so a loopback
// address serves only if they all have one.
std::string configured_master(const NetworkMembers& members) {
  const Node& first = *members.front()->node;
  const auto routable = std::ranges::find_if_not(first.config().addresses, &Address::is_loopback);
  if (routable != first.config().addresses.end()) return routable->host;
  return are_on_loopback(members) ? first.config().addresses.front().host : first.record().host_name();
}

}  // namespace

bool are_on_loopback(const NetworkMembers& members) {
  return std::ranges::all_of(
      members, [](const NodeLinks* member) { return member->node->config().addresses.front().is_loopback(); });
}

// A caller races these addresses, so one that leads nowhere costs only a moment. That is why a cable with
// link-local addresses, which ranks avoid, is not put behind Wi-Fi here.
Words shared_addresses(const NodeLinks& from, const NodeLinks& to) {
  if (!to.node->is_configured() || are_on_loopback({&to})) return {};
  std::vector<Attachment> shared;
  for (const auto subnets = find_subnets({&from, &to}); const Network& subnet : subnets | std::views::values) {
    if (subnet.contains(&from) && subnet.contains(&to)) shared.push_back(subnet.at(&to));
  }
  std::ranges::stable_sort(shared, std::greater(), [](const Attachment& one) {
    const std::uint32_t wired_rate = one.interface->wireless() ? 0 : one.interface->rate_mbps();
    // Of two wires of one rate, that which is not the control network is likelier to be idle.
    const bool is_control = is_configured(one) || carries_heartbeats(one);
    return std::tuple(wired_rate, is_on_a_port(one), wired_rate > 0 ? !is_control : is_control);
  });
  Words addresses;
  for (const Attachment& one : shared)
    addresses.push_back(Address{one.address, to.node->config().addresses.front().port}.text());
  return addresses;
}

Words usual_addresses(const NodeLinks& links) {
  const auto& configured = links.node->config().addresses;
  Words addresses;
  for (const Address& address : configured) addresses.push_back(address.text());
  if (configured.empty() || configured.front().is_numeric()) return addresses;
  for (const pb::Interface& interface : links.interfaces) {
    const bool is_used = std::ranges::count(links.node->paths().all(), interface.name(), &NodePath::device) > 0;
    if (interface.addresses().empty() || !is_used) continue;
    const std::string host(split(interface.addresses(0), '/').front());
    addresses.push_back(Address{host, configured.front().port}.text());
  }
  return addresses;
}

SocketNetwork choose_socket_network(const NetworkMembers& members) {
  SocketNetwork chosen{.master_hosts = Words(members.size(), configured_master(members))};
  if (members.size() == 1 || are_on_loopback(members)) return chosen;

  const auto subnets = find_subnets(members);
  const Network* shared = best_subnet(subnets, members, true);
  const Network meeting = shared != nullptr ? *shared : routed_network(subnets, members);
  const Network& fastest = shared != nullptr ? *best_subnet(subnets, members, false) : meeting;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const NodeLinks* member = members[index];
    if (!meeting.empty()) {
      chosen.master_hosts[index] = meeting.at(members.front()).address;
      chosen.addresses.push_back(meeting.at(member).address);
      chosen.interfaces.push_back(meeting.at(member).interface->name());
      chosen.fastest_interfaces.push_back(fastest.at(member).interface->name());
    } else if (const Network* cable = best_subnet(subnets, {members.front(), member}, true)) {
      chosen.master_hosts[index] = cable->at(members.front()).address;
    }
  }
  return chosen;
}

}  // namespace sc
