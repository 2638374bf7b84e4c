// Finds addresses that clash: duplicates, twins on one subnet, and link-local ones that nobody asked for.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

// Reports the duplicates of the same hosts together, since a file copied to a second host repeats them all.
void check_duplicates(Inspection& now) {
  std::map<std::string, Attachments> holders;
  for (const auto& [where, one] : now.layout.by_name) {
    for (const auto& address : one->addresses) {
      Attachments& all = holders[to_lower(address.substr(0, address.find('/')))];
      if (all.empty() || all.back() != one) all.push_back(one);
    }
  }
  std::map<std::set<std::string_view>, Evidence> by_hosts;
  for (const auto& [address, all] : holders) {
    if (all.size() < 2) continue;
    std::set<std::string_view> hosts;
    for (const Attachment* one : all) hosts.insert(one->where.host);
    by_hosts[hosts].add(places_of(all), fmt::format("{} is on {}", address, listed(places_of(all))));
  }
  for (const auto& [hosts, clash] : by_hosts) {
    now.error("duplicate_address", clash.places, join(clash.facts, "; ") + ".",
              "Give each interface an address of its own in netplan, and run `sudo netplan apply`.");
    now.explain(clash.places);
  }
}

void check_twins(Inspection& now, const Members& members) {
  Evidence pairs;
  Words movers;
  for (const auto member : members) {
    const Connector& twins = now.layout.connectors[member];
    if (twins.size() < 2) continue;
    const auto subnet = std::ranges::find_first_of(twins[0].subnets, twins[1].subnets);
    if (subnet == twins[0].subnets.end() || now.has_reported("duplicate_address", place_of(twins[1]))) continue;
    pairs.add(now.places({member}),
              fmt::format("{} with {} on {}", to_text(twins[0].where), twins[1].where.interface, *subnet));
    movers.push_back(to_text(twins[1].where));
  }
  if (movers.empty()) return;
  now.warn(
      "twins_share_subnet", pairs.places,
      fmt::format("Twins share a subnet: {}. Linux routes a subnet through one interface, so the other half of "
                  "the port can stay idle.",
                  listed(pairs.facts)),
      fmt::format(
          "Put {} on a second subnet, at both ends of the cable. `score fabric plan` writes such files.",
          listed(movers)));
}

void check_link_local(Inspection& now, const Attachment& one) {
  const std::string address = one.link_local_address();
  const bool is_asked_for = one.planned && one.planned->link_local;
  const bool is_expected = is_asked_for && !(one.live && one.live->addresses);
  if ((address.empty() && !is_expected) || one.is_down()) return;
  const std::string name = to_text(one.where);
  const std::string stray =
      address.empty() ? "a link-local address from netplan" : "the link-local address " + address;
  const Places ends = now.both_ends(one);
  const Attachment* peer = now.far_end(one);
  const bool wants_dhcp = (one.live && one.live->dhcp) || (one.planned && one.planned->dhcp);
  const char* give_one =
      "Give it a fixed address on its peer's subnet in netplan, and run `sudo netplan apply`.";
  if (!one.addresses.empty()) {
    now.warn(
        "stray_link_local", ends,
        fmt::format("{} has {}, though its own is {}. It adds a GID that RDMA programs may pick by mistake.",
                    name, stray, one.addresses.front()),
        "In netplan, set `link-local: []` for it and list no 169.254 address, then run `sudo netplan apply`.");
  } else if (peer && !peer->addresses.empty() && peer->link_local_address().empty()) {
    now.error("stray_link_local", ends,
              fmt::format("{} has only {}, but {} has {}.", name, stray, to_text(peer->where),
                          peer->addresses.front()),
              give_one);
    now.explain(ends);
  } else if (wants_dhcp && !is_asked_for && one.live) {
    now.warn("stray_link_local", ends,
             fmt::format("{} has only {}, so no DHCP server has answered it.", name, stray), give_one);
    now.explain(ends);
  }
}

}  // namespace

void check_addresses(Inspection& now) {
  check_duplicates(now);
  for (const Members& members : now.layout.addressed.segments) check_twins(now, members);
  for (const Connector& connector : now.layout.connectors) {
    for (const Attachment& one : connector) check_link_local(now, one);
  }
}

}  // namespace sc::topo
