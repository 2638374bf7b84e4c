// Finds unequal MTUs between the ends of a cable or between twins, and paths that drop full-size packets.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

// Returns 0 if the MTU is not known, or does not matter because the interface is not in use.
unsigned mtu_of(const Attachment& one) {
  const bool is_automatic = one.planned && (one.planned->dhcp || one.planned->link_local);
  const bool may_have_address =
      is_automatic || !one.link_local_address().empty() || (one.live && !one.live->addresses && !one.planned);
  if (one.addresses.empty() && (one.is_down() || !may_have_address)) return 0;
  if (one.live && one.live->mtu != 0) return one.live->mtu;
  return one.planned_mtu();
}

std::string fix_for(const Attachments& odd, unsigned mtu) {
  const std::string names = listed(places_of(odd));
  if (std::ranges::all_of(odd, [&](const Attachment* one) { return one->planned_mtu() == mtu; })) {
    return fmt::format("Netplan already has `mtu: {}` for {}: run `sudo netplan apply` there.", mtu, names);
  }
  return fmt::format("Set `mtu: {}` for {} in netplan, and run `sudo netplan apply`.", mtu, names);
}

// Reports unequal MTUs on one segment, and returns whether it did. It takes the most common MTU for the right
// one, or the larger of two that are equally common.
bool check_settings(Inspection& now, const Members& members) {
  std::map<unsigned, Attachments, std::greater<>> by_mtu;
  for (const Attachment* one : now.attachments(members)) by_mtu[mtu_of(*one)].push_back(one);
  by_mtu.erase(0);
  if (by_mtu.size() < 2) return false;
  const auto& [right_mtu, right] =
      *std::ranges::max_element(by_mtu, {}, [](const auto& entry) { return entry.second.size(); });
  Attachments odd;
  Evidence evidence;
  for (const auto& [mtu, all] : by_mtu) {
    if (mtu == right_mtu) continue;
    for (const Attachment* one : all) {
      const bool is_default = (!one->live || one->live->mtu == 0) && one->planned->mtu == 0;
      odd.push_back(one);
      evidence.add(now.both_ends(*one), fmt::format("{} has MTU {}{}", to_text(one->where), mtu,
                                                    is_default ? " (the default)" : ""));
    }
  }
  // The finding must name a place with the right MTU. If the peer is odd too or not known, a twin or a
  // neighbour serves.
  if (evidence.places.size() == odd.size() || std::ranges::count(odd, now.far_end(*odd.front())) > 0)
    evidence.places.push_back(place_of(*right.front()));
  now.error("mtu_mismatch", evidence.places,
            fmt::format("{}, but {} {} {}.", listed(evidence.facts), listed(places_of(right)),
                        right.size() == 1 ? "has" : "have", right_mtu),
            fix_for(odd, right_mtu));
  return true;
}

void report_drops(Inspection& now, const std::vector<const Probe*>& probes) {
  Evidence paths;
  for (const Probe* probe : probes) {
    paths.add(places_of({now.layout.find(probe->from), now.layout.find(probe->to)}),
              fmt::format("from {} to {}", to_text(probe->from), to_text(probe->to)));
  }
  const unsigned size = probes.front()->size;
  now.error(
      "mtu_mismatch", paths.places,
      fmt::format("Small packets pass, but unfragmented ones of {} bytes are lost {}.", size,
                  listed(paths.facts)),
      fmt::format("Allow packets of {} bytes on the switch ports in between, or lower the MTU at both ends.",
                  size));
}

}  // namespace

void check_mtu(Inspection& now) {
  const Partition& wiring = now.layout.addressed;
  std::map<std::size_t, std::vector<const Probe*>> drops;
  for (const Probe& probe : now.fabric.probes) {
    const Attachment* from = now.layout.find(probe.from);
    const Attachment* to = now.layout.find(probe.to);
    if (!from || !to || !probe.small_arrived || probe.full_arrived || now.is_explained(place_of(*to))) continue;
    drops[wiring.segment_of[from->connector]].push_back(&probe);
  }
  for (std::size_t segment = 0; segment < wiring.segments.size(); ++segment) {
    const bool has_mismatch = check_settings(now, wiring.segments[segment]);
    if (!has_mismatch && drops.contains(segment)) report_drops(now, drops[segment]);
  }
}

}  // namespace sc::topo
