// Finds probes that got no answer, although both ports are up and no earlier check knows why.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

// The outcome of the probes from and to one connector.
struct Tally {
  std::vector<const Probe*> lost;
  bool any_arrived = false;

  bool is_dead() const { return !lost.empty() && !any_arrived; }
};

// Returns whether the loss of this probe needs no finding of its own.
bool is_settled(const Inspection& now, const Probe& probe) {
  const Attachment* from = now.layout.find(probe.from);
  const Attachment* to = now.layout.find(probe.to);
  if (!from || !to) return true;
  // Twins on one subnet answer for each other, and the reply may be dropped for coming the wrong way.
  return std::ranges::any_of(places_of({from, to}), [&](const Place& one) {
    return now.is_explained(one) || now.has_reported("twins_share_subnet", one);
  });
}

std::vector<Tally> count_probes(const Inspection& now) {
  std::vector<Tally> tallies(now.layout.connectors.size());
  for (const Probe& probe : now.fabric.probes) {
    const bool arrived = probe.small_arrived || probe.full_arrived;
    if (!arrived && is_settled(now, probe)) continue;
    for (const Attachment* end : {now.layout.find(probe.from), now.layout.find(probe.to)}) {
      if (end && arrived) tallies[end->connector].any_arrived = true;
      if (end && !arrived) tallies[end->connector].lost.push_back(&probe);
    }
  }
  return tallies;
}

// Without sightings, a host whose two direct cables are both up and both dead most likely has them swapped.
void find_swaps(Inspection& now, const std::vector<Tally>& tallies) {
  const Layout& layout = now.layout;
  std::map<std::string_view, Members> dead;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (tallies[i].is_dead() && !layout.is_sighted[i] && layout.addressed.around(i).size() == 2) {
      dead[layout.host_of(i)].push_back(i);
    }
  }
  const auto is_suspect = [](const auto& entry) { return entry.second.size() == 2; };
  // If a whole ring is dead, nothing points to one host.
  if (dead.size() > 2 && std::ranges::all_of(dead, is_suspect)) return;
  for (const auto& entry : dead) {
    if (!is_suspect(entry)) continue;
    const Places one = now.both_ends(layout.connectors[entry.second[0]].front());
    const Places other = now.both_ends(layout.connectors[entry.second[1]].front());
    if (now.is_explained(one[0]) || now.is_explained(other[0])) continue;
    Places places = now.places(layout.addressed.around(entry.second[0]));
    append(places, now.places(layout.addressed.around(entry.second[1])));
    now.error(
        "miswired", places,
        fmt::format("Both ports of {} are up, but {} does not reach {} and {} does not reach {}: its cables "
                    "look swapped.",
                    entry.first, one[0].name, one.back().name, other[0].name, other.back().name),
        fmt::format("Swap the plugs in {} and {}. If they are right, look for a firewall on {}.", one[0].name,
                    other[0].name, entry.first));
    now.explain(places);
  }
}

void report_lost(Inspection& now, std::size_t connector, const Tally& tally, std::set<const Probe*>& reported) {
  Evidence evidence;
  bool is_joined = now.layout.is_sighted[connector];
  for (const Probe* probe : tally.lost) {
    if (is_settled(now, *probe) || reported.contains(probe)) continue;
    reported.insert(probe);
    const Attachment* from = now.layout.find(probe->from);
    const Attachment* to = now.layout.find(probe->to);
    evidence.add(places_of({from, to}),
                 fmt::format("from {} to {} ({})", to_text(probe->from), to_text(probe->to), probe->address));
    is_joined &= now.layout.actual.segment_of[from->connector] == now.layout.actual.segment_of[to->connector];
  }
  if (evidence.facts.empty()) return;
  now.error(
      "peer_unreachable", evidence.places,
      fmt::format("The ports are up, but probes got no answer {}.", listed(evidence.facts)),
      is_joined
          ? "The cable is right, as broadcasts pass. Look for a firewall, or a wrong route in `ip route`."
          : "See that a cable, or one VLAN of a switch, joins these ports (in a ring, port 0 usually goes "
            "to the next host's port 1). Then look for a firewall.");
}

}  // namespace

void check_reachability(Inspection& now) {
  const std::vector<Tally> tallies = count_probes(now);
  find_swaps(now, tallies);
  // The connector that lost the most probes is the likeliest cause, so its finding gets them first.
  Members order;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (!tallies[i].lost.empty()) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return tallies[i].lost.size(); });
  std::set<const Probe*> reported;
  for (const auto connector : order) report_lost(now, connector, tallies[connector], reported);
}

}  // namespace sc::topo
