// Finds addresses that lead nowhere, or to two places at once.
#include <algorithm>

#include <fmt/core.h>

#include "libbase/text/address.hpp"
#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

bool has_peer(const Inspection& now, const Attachment& one) {
  return std::ranges::any_of(one.subnets, [&](const std::string& subnet) {
    return std::ranges::any_of(now.on_subnet.at(subnet),
                               [&](const Attachment* other) { return other->where.host != one.where.host; });
  });
}

std::string with_address(const Attachment& one) {
  return fmt::format("{} ({})", to_text(one.where),
                     one.addresses.empty() ? "no address" : one.addresses.front());
}

// The interfaces that have an address but no peer on its subnet, by connector.
using Orphans = std::map<std::size_t, Attachments>;

Orphans find_orphans(const Inspection& now) {
  Orphans orphans;
  for (const auto& [where, one] : now.layout.by_name) {
    const Attachment* peer = now.far_end(*one);
    if (one->subnets.empty() || has_peer(now, *one) || now.is_explained(place_of(*one))) continue;
    if (!peer || !now.is_explained(place_of(*peer))) orphans[one->connector].push_back(one);
  }
  return orphans;
}

// Puts the orphans at both ends of a cable together, since one mistyped subnet causes both.
void join_far_ends(const Inspection& now, Orphans& orphans) {
  for (auto& [connector, own] : orphans) {
    const Attachment* peer = now.far_end(*own.front());
    const auto other = peer ? orphans.find(peer->connector) : orphans.end();
    if (other == orphans.end() || other->first <= connector) continue;
    own.insert(own.end(), other->second.begin(), other->second.end());
    orphans.erase(other);
  }
}

bool differ_only_in_prefix(const Attachment& one, const Attachment& other) {
  if (one.addresses.empty() || other.addresses.empty()) return false;
  const auto covers = [](const std::string& own, const std::string& far) {
    return subnet_of(own) ==
           subnet_of(far.substr(0, far.find('/')) + own.substr(std::min(own.find('/'), own.size())));
  };
  return covers(one.addresses[0], other.addresses[0]) && covers(other.addresses[0], one.addresses[0]);
}

void report_orphans(Inspection& now, const Attachments& orphans, Severity severity) {
  Evidence evidence;
  for (const Attachment* one : orphans) evidence.add(now.both_ends(*one), with_address(*one));
  std::string message =
      fmt::format("No other host has an address on the subnet of {}.", listed(evidence.facts));
  std::string fix = "Correct the address, or give the other end of the cable one on the same subnet.";
  const Attachment* peer = now.far_end(*orphans.front());
  if (peer && differ_only_in_prefix(*orphans.front(), *peer)) {
    message = fmt::format("{} and {} are the ends of one cable, but their prefixes differ in length.",
                          with_address(*orphans.front()), with_address(*peer));
    fix = "Give both the same prefix in netplan, and run `sudo netplan apply`.";
  } else if (peer) {
    message += fmt::format(" A cable joins {} to {}.", to_text(orphans.front()->where), with_address(*peer));
    fix = "Put both ends of the cable on one subnet in netplan, and run `sudo netplan apply`.";
  } else if (!now.fabric.is_whole_cluster) {
    fix += " If that host's file was left out, check again with it.";
  }
  now.explain(evidence.places);
  now.add(severity, "no_peer", evidence.places, message, fix);
}

// On a routed fabric each host shares a tiny subnet with a port of the switch.
bool may_be_routed(const Attachment& one) {
  return std::ranges::any_of(one.subnets, [](const std::string& subnet) {
    return subnet.ends_with("/30") || subnet.ends_with("/31") || subnet.ends_with("/127");
  });
}

void check_orphans(Inspection& now) {
  std::set<std::string_view> hosts;
  bool any_pair = false;
  for (const auto& [subnet, all] : now.on_subnet) {
    for (const Attachment* one : all) hosts.insert(one->where.host);
    any_pair |= has_peer(now, *all.front());
  }
  Orphans orphans = find_orphans(now);
  join_far_ends(now, orphans);
  const bool is_whole = now.fabric.is_whole_cluster;
  Words unknown;
  for (const auto& [connector, own] : orphans) {
    const Attachment& first = *own.front();
    const bool twin_has_peer = std::ranges::any_of(now.layout.connectors[connector],
                                                   [&](const Attachment& twin) { return has_peer(now, twin); });
    const bool needs_host = !may_be_routed(first);
    if (now.far_end(first) || twin_has_peer || (needs_host && is_whole && now.fabric.hosts.size() > 1)) {
      report_orphans(now, own, Severity::kError);
    } else if (needs_host && hosts.size() > 1 && !first.live) {
      // Two files that agree on one cable are most likely part of a ring.
      report_orphans(now, own, hosts.size() == 2 && any_pair ? Severity::kWarning : Severity::kError);
    } else {
      for (const Attachment* one : own) unknown.push_back(to_text(one->where));
    }
  }
  if (unknown.empty()) return;
  now.not_checked(
      fmt::format("The peers of {}: no host in this input shares a subnet with them.", listed(unknown)));
}

// Twins have one cable between them, so their subnets cannot lead to different ports.
void check_split_twins(Inspection& now, const Members& members) {
  Evidence evidence;
  for (const auto member : members) {
    const Connector& twins = now.layout.connectors[member];
    const Attachment* first = now.far_end(twins.front());
    const Attachment* second = now.far_end(twins.back());
    if (!first || !second || first->connector == second->connector) continue;
    // Twins on a switch may have different peers.
    if (now.layout.actual.around(member).size() > 2 && now.layout.is_sighted[member]) continue;
    const Places involved = places_of({&twins.front(), &twins.back(), first, second});
    if (std::ranges::any_of(involved, [&](const Place& one) { return now.is_explained(one); })) continue;
    now.explain(involved);
    evidence.add(involved, fmt::format("{} and {} share one cable, but their subnets lead to {} and to {}",
                                       with_address(twins.front()), with_address(twins.back()),
                                       to_text(first->where), to_text(second->where)));
  }
  if (evidence.facts.empty()) return;
  now.error("twins_split", evidence.places, join(evidence.facts, "; ") + ".",
            "Change the addresses so that the subnets of both twins lead to the port at the other end of their "
            "cable.");
  now.explain(now.places(members));
}

}  // namespace

void check_peers(Inspection& now) {
  check_orphans(now);
  for (const Members& members : now.layout.addressed.segments) check_split_twins(now, members);
}

}  // namespace sc::topo
