// Finds cables in the wrong port, by comparing where broadcasts were heard with what the addresses imply.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/checks/recabling.hpp"

namespace sc::topo {
namespace {

// A connector that is plugged into the wrong switch or VLAN.
struct Stray {
  std::size_t connector;
  std::size_t heard;     // A connector on other subnets that it hears.
  std::size_t expected;  // A connector on its own subnet that it does not hear.
};

// Finds a member that is on the same switch as most of the others. It returns nothing if none was sighted.
std::optional<std::size_t> find_in_majority(const Layout& layout, const Members& members) {
  std::map<std::size_t, std::size_t> counts;
  std::optional<std::size_t> home;
  std::size_t most = 0;
  for (const auto member : members) {
    if (!layout.is_sighted[member]) continue;
    const std::size_t count = ++counts[layout.actual.segment_of[member]];
    if (count > most) home = member;
    most = std::max(most, count);
  }
  return home;
}

std::map<std::string, std::vector<Stray>> find_strays(const Inspection& now) {
  const Layout& layout = now.layout;
  std::map<std::string, std::vector<Stray>> by_host;
  for (const Members& members : layout.addressed.segments) {
    const auto home = find_in_majority(layout, members);
    for (const auto member : members) {
      if (!layout.is_sighted[member] || layout.actual.segment_of[member] == layout.actual.segment_of[*home])
        continue;
      const Members& heard = layout.actual.around(member);
      const auto foreign = std::ranges::find_if(heard, [&](std::size_t other) {
        return layout.addressed.segment_of[other] != layout.addressed.segment_of[member];
      });
      if (foreign == heard.end() || now.is_explained(now.places({member}).front())) continue;
      by_host[layout.host_of(member)].push_back({member, *foreign, *home});
    }
  }
  return by_host;
}

void report_strays(Inspection& now, const std::vector<Stray>& strays) {
  Evidence moved;
  Places others;
  Words steps;
  for (const Stray& stray : strays) {
    const std::string name = now.places({stray.connector}).front().name;
    const Place home = now.places({stray.expected}).front();
    others.push_back(home);
    moved.add(now.places({stray.connector}), fmt::format("{} hears {} but not {}, which is on its subnet", name,
                                                         now.places({stray.heard}).front().name, home.name));
    steps.push_back(fmt::format("{} to the switch or VLAN of {}", name, home.name));
  }
  now.explain(moved.places);
  append(moved.places, others);
  now.error("miswired", moved.places, join(moved.facts, "; ") + ".",
            "Move the cable of " + listed(steps) + ".");
}

}  // namespace

void check_cabling(Inspection& now) {
  if (now.fabric.sightings.empty()) return;
  report_moves(now, direct_cables(now, now.layout.addressed), direct_cables(now, now.layout.actual),
               "by its addresses");
  for (const auto& [host, strays] : find_strays(now)) report_strays(now, strays);
}

}  // namespace sc::topo
