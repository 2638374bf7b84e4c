// Makes a big diagram small enough to read.
#include <algorithm>
#include <climits>
#include <map>
#include <numeric>

#include "libtopo/views/diagram.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kReadableBoxes = 24;
constexpr std::size_t kReadableWires = 40;
// A host on more switches than this has no rails to speak of, and comparing them all would take long.
constexpr std::size_t kMaxRails = 32;

using Boxes = std::set<std::size_t>;
// Holds for each box the first box of the group that it is folded into, which is itself if it stays alone.
using Leaders = std::vector<std::size_t>;

Leaders each_alone(const Diagram& diagram) {
  Leaders leaders(diagram.boxes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  return leaders;
}

std::vector<Boxes> neighbours_in(const Diagram& diagram) {
  std::vector<Boxes> neighbours(diagram.boxes.size());
  for (const auto& wire : diagram.wires) {
    neighbours[wire.from].insert(wire.to);
    neighbours[wire.to].insert(wire.from);
  }
  return neighbours;
}

void absorb(Box& group, Box box) {
  // The only notes that are worth the room are those that say who runs a subnet manager.
  for (Box* one : {&group, &box}) {
    std::erase_if(one->notes,
                  [](const std::string& note) { return note.find("subnet manager") == std::string::npos; });
    for (auto& note : one->notes) {
      if (one->names.size() == 1 && one->nameless == 0) note += " on " + one->names[0];
    }
  }
  group.names.insert(group.names.end(), box.names.begin(), box.names.end());
  group.notes.insert(group.notes.end(), box.notes.begin(), box.notes.end());
  group.nameless += box.nameless;
  group.marks.merge(box.marks);
}

// Joins the wires between the same two boxes. It keeps faulty cables apart from sound ones, and each rate
// apart.
std::vector<Wire> bundle(std::vector<Wire> wires) {
  std::map<std::tuple<std::size_t, std::size_t, std::string, bool>, Wire> bundles;
  for (auto& wire : wires) {
    const auto [found, is_new] =
        bundles.try_emplace({wire.from, wire.to, wire.rate, !wire.marks.empty()}, wire);
    if (is_new) continue;
    Wire& bundled = found->second;
    bundled.count += wire.count;
    bundled.marks.merge(wire.marks);
    bundled.from_port = bundled.to_port = bundled.subnets = "";
  }
  wires.clear();
  for (auto& entry : bundles) wires.push_back(std::move(entry.second));
  return wires;
}

void regroup(Diagram& diagram, const Leaders& leaders) {
  std::vector<Box> groups;
  std::vector<std::size_t> place(leaders.size());
  for (std::size_t box = 0; box < leaders.size(); ++box) {
    if (leaders[box] == box) {
      place[box] = groups.size();
      groups.push_back(std::move(diagram.boxes[box]));
    } else {
      place[box] = place[leaders[box]];
      absorb(groups[place[box]], std::move(diagram.boxes[box]));
    }
  }
  replace_boxes(diagram, std::move(groups), place);
  diagram.wires = bundle(std::move(diagram.wires));
}

// Folds the boxes of each tier from `lowest` to `highest` that are wired to the same switches.
void fold_alike(Diagram& diagram, unsigned lowest, unsigned highest) {
  auto neighbours = neighbours_in(diagram);
  Leaders leaders = each_alone(diagram);
  std::map<std::pair<unsigned, Boxes>, std::size_t> first;
  for (std::size_t box = 0; box < leaders.size(); ++box) {
    const Box& one = diagram.boxes[box];
    if (one.tier < lowest || one.tier > highest) continue;
    if (one.is_switch)
      std::erase_if(neighbours[box], [&](auto other) { return !diagram.boxes[other].is_switch; });
    leaders[box] = first.try_emplace({one.tier, std::move(neighbours[box])}, box).first->second;
  }
  regroup(diagram, leaders);
}

void fold_hosts(Diagram& diagram) { fold_alike(diagram, 0, 0); }
void fold_leaves(Diagram& diagram) { fold_alike(diagram, 1, 1); }
void fold_spines(Diagram& diagram) { fold_alike(diagram, 2, UINT_MAX); }

// Folds the leaf switches that serve mostly the same hosts, as those of a rail-optimized group do.
void fold_rails(Diagram& diagram) {
  const auto neighbours = neighbours_in(diagram);
  std::vector<std::size_t> hosts_on(neighbours.size());
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> shared;
  for (std::size_t host = 0; host < neighbours.size(); ++host) {
    if (diagram.boxes[host].is_switch || neighbours[host].size() > kMaxRails) continue;
    const std::size_t hosts = diagram.boxes[host].names.size();
    for (const auto leaf : neighbours[host]) {
      if (diagram.boxes[leaf].tier != 1) continue;
      hosts_on[leaf] += hosts;
      for (const auto other : neighbours[host]) {
        if (other < leaf && diagram.boxes[other].tier == 1) shared[{other, leaf}] += hosts;
      }
    }
  }
  Leaders leaders = each_alone(diagram);
  for (const auto& [pair, hosts] : shared) {
    if (hosts * 2 > std::min(hosts_on[pair.first], hosts_on[pair.second]))
      leaders[pair.second] = std::min(leaders[pair.second], leaders[pair.first]);
  }
  regroup(diagram, leaders);
}

void fold_tiers(Diagram& diagram) {
  Leaders leaders = each_alone(diagram);
  std::map<unsigned, std::size_t> first;
  for (std::size_t box = 0; box < leaders.size(); ++box)
    leaders[box] = first.try_emplace(diagram.boxes[box].tier, box).first->second;
  regroup(diagram, leaders);
}

}  // namespace

void fold(Diagram& diagram) {
  const auto is_readable = [&](std::size_t slack) {
    return diagram.boxes.size() <= slack * kReadableBoxes && diagram.wires.size() <= slack * kReadableWires;
  };
  if (is_readable(1)) return;
  fold_hosts(diagram);
  if (is_readable(1)) return;
  fold_rails(diagram);
  fold_hosts(diagram);
  fold_spines(diagram);
  // The last two steps hide a lot, so a picture may be twice as crowded before they are taken.
  if (is_readable(2)) return;
  fold_leaves(diagram);
  fold_hosts(diagram);
  fold_spines(diagram);
  if (!is_readable(2)) fold_tiers(diagram);
}

}  // namespace sc::topo
