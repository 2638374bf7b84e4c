#include "libtopo/layout.hpp"

#include <algorithm>
#include <set>

#include "libtopo/groups.hpp"

namespace sc::topo {
namespace {

Partition to_partition(Groups groups, std::size_t count) {
  Partition partition{groups.all(), std::vector<std::size_t>(count)};
  for (std::size_t segment = 0; segment < partition.segments.size(); ++segment) {
    for (const auto member : partition.segments[segment]) partition.segment_of[member] = segment;
  }
  return partition;
}

bool is_link_local_only(const Connector& connector) {
  return std::ranges::all_of(connector, [](const Attachment& one) { return one.addresses.empty(); }) &&
         std::ranges::any_of(connector, [](const Attachment& one) {
           return !one.is_down() &&
                  (!one.link_local_address().empty() || (one.planned && one.planned->link_local));
         });
}

// Joins the connectors that have only link-local addresses. Those are all on one subnet, so they imply a wiring
// only if no host has two such connectors.
void join_link_local(const Layout& layout, Groups& groups) {
  Members members;
  std::set<std::string> hosts;
  for (std::size_t i = 0; i < layout.connectors.size(); ++i) {
    if (!is_link_local_only(layout.connectors[i])) continue;
    if (hosts.contains(layout.host_of(i))) return;
    hosts.insert(layout.host_of(i));
    members.push_back(i);
  }
  for (const auto member : members) groups.join(members.front(), member);
}

Groups group_by_subnet(const Layout& layout) {
  Groups groups(layout.connectors.size());
  for (std::size_t i = 0; i < layout.connectors.size(); ++i) {
    for (const Attachment& one : layout.connectors[i]) {
      for (const auto& subnet : one.subnets) groups.join_by_key(i, subnet);
    }
  }
  join_link_local(layout, groups);
  return groups;
}

}  // namespace

Layout::Layout(const Fabric& fabric) : connectors(find_connectors(fabric)), is_sighted(connectors.size()) {
  for (const Connector& connector : connectors) {
    for (const Attachment& one : connector) by_name[one.where] = &one;
  }
  addressed = to_partition(group_by_subnet(*this), connectors.size());

  Groups groups(connectors.size());
  for (const Sighting& sighting : fabric.sightings) {
    const Attachment* from = find(sighting.from);
    const Attachment* to = find(sighting.heard_on);
    if (!from || !to || from->connector == to->connector) continue;
    groups.join(from->connector, to->connector);
    is_sighted[from->connector] = is_sighted[to->connector] = true;
  }
  for (Members unseen : addressed.segments) {
    std::erase_if(unseen, [&](std::size_t member) -> bool { return is_sighted[member]; });
    for (const auto member : unseen) groups.join(unseen.front(), member);
  }
  actual = to_partition(std::move(groups), connectors.size());
}

const Attachment* Layout::find(const HostInterface& where) const {
  const auto found = by_name.find(where);
  return found == by_name.end() ? nullptr : found->second;
}

Attachments Layout::possible_identities(const Attachment& one) const {
  Attachments found;
  if (!one.where.host.empty() || !one.addresses.empty()) return found;
  for (const auto& [where, other] : by_name) {
    if (!where.host.empty() && where.interface == one.where.interface && other->planned && !other->live)
      found.push_back(other);
  }
  return found;
}

std::vector<Segment> actual_wiring(const Fabric& fabric) {
  const Layout layout(fabric);
  std::vector<Segment> segments;
  for (const Members& members : layout.actual.segments) {
    // An IPoIB subnet says nothing about cables.
    const auto is_ipoib = [&](std::size_t member) { return layout.connectors[member].front().is_infiniband(); };
    if (std::ranges::all_of(members, is_ipoib)) continue;
    if (members.size() == 1 && !layout.possible_identities(layout.connectors[members[0]].front()).empty())
      continue;
    Segment& segment = segments.emplace_back();
    std::set<std::string_view> seen;
    for (const auto member : members) {
      Socket& socket = segment.sockets.emplace_back(Socket{layout.host_of(member)});
      for (const Attachment& one : layout.connectors[member]) {
        socket.interfaces.push_back(one.where.interface);
        for (const auto& subnet : one.subnets) {
          if (!seen.contains(subnet)) segment.subnets.push_back(subnet);
          seen.insert(subnet);
        }
      }
    }
  }
  return segments;
}

}  // namespace sc::topo
