#include "libtopo/checks/recabling.hpp"

#include <cctype>

#include <fmt/core.h>

#include "libtopo/groups.hpp"

namespace sc::topo {
namespace {

// One end of a cable stays, and the other moves `from` one port `to` another. Without `to`, it is left over.
struct Move {
  const CableEnd* stays = nullptr;
  const CableEnd* from = nullptr;
  const CableEnd* to = nullptr;
};

const CableEnd* peer_of(const Peers& peers, const CableEnd& end) {
  const auto found = peers.find(end.name());
  return found == peers.end() ? nullptr : found->second;
}

std::vector<Move> find_wrong_cables(const Inspection& now, const Peers& wanted,
                                    const std::vector<Cable>& actual) {
  std::vector<Move> moves;
  for (const auto& [a, b] : actual) {
    const CableEnd* peer = peer_of(wanted, a);
    const bool is_wrong = peer ? peer->name() != b.name() : peer_of(wanted, b) != nullptr;
    if (is_wrong && !now.is_explained(a.places.front())) moves.push_back({&a, &b});
  }
  return moves;
}

// Chooses which end of each cable moves, and where to. A mix-up between the ports of one machine is the
// likeliest and the easiest to undo, so it is tried first.
void choose_ports(std::vector<Move>& moves, const Peers& wanted) {
  std::set<std::string_view> served;
  const auto try_move = [&](Move& move, const Move& as, bool on_one_machine) {
    const CableEnd* to = peer_of(wanted, *as.stays);
    if (move.to || !to || served.contains(to->name()) || (on_one_machine && to->owner != as.from->owner))
      return;
    served.insert({to->name(), as.stays->name()});
    move = {as.stays, as.from, to};
  };
  for (const bool on_one_machine : {true, false}) {
    for (Move& move : moves) {
      try_move(move, {move.stays, move.from}, on_one_machine);
      try_move(move, {move.from, move.stays}, on_one_machine);
    }
  }
}

std::vector<Members> group_mixups(const std::vector<Move>& moves) {
  Groups groups(moves.size());
  for (std::size_t i = 0; i < moves.size(); ++i) {
    for (const CableEnd* end : {moves[i].stays, moves[i].from, moves[i].to}) {
      if (end) groups.join_by_key(i, end->name());
    }
  }
  return groups.all();
}

bool is_swap(const Move& one, const Move& other) {
  return one.to && other.to && one.to->name() == other.from->name() && other.to->name() == one.from->name();
}

void report_mixup(Inspection& now, const std::vector<Move>& moves, std::string_view authority) {
  Evidence evidence;
  Places affected;
  Words steps;
  for (const auto& [stays, from, to] : moves) {
    append(affected, stays->places);
    append(affected, from->places);
    evidence.add({stays->places.front(), from->places.front()},
                 fmt::format("{} is cabled to {}", stays->name(), from->name()));
    if (!to) {
      steps.push_back(fmt::format("remove the cable between {} and {}", stays->name(), from->name()));
      continue;
    }
    append(affected, to->places);
    evidence.facts.back() += fmt::format(" ({} it belongs with {})", authority, to->name());
    steps.push_back(fmt::format("move the plug in {} to {}", from->name(), to->name()));
  }
  if (moves.size() == 2 && is_swap(moves[0], moves[1])) {
    steps = {fmt::format("swap the plugs in {} and {}", moves[0].from->name(), moves[1].from->name())};
  }
  std::string fix = join(steps, "; ") + ".";
  fix[0] = static_cast<char>(std::toupper(fix[0]));
  append(evidence.places, affected);
  now.error("miswired", evidence.places, listed(evidence.facts) + ".", fix);
  now.explain(affected);
}

}  // namespace

Peers peers_in(const std::vector<Cable>& cables) {
  Peers peers;
  for (const auto& [a, b] : cables) peers.insert({{a.name(), &b}, {b.name(), &a}});
  return peers;
}

std::vector<Cable> direct_cables(const FabricIndex& index, const Partition& partition) {
  const auto end_at = [&](std::size_t member) {
    return CableEnd{index.places({member}), index.layout.host_of(member)};
  };
  std::vector<Cable> cables;
  for (const Members& members : partition.segments) {
    if (members.size() == 2) cables.push_back({end_at(members[0]), end_at(members[1])});
  }
  return cables;
}

void report_moves(Inspection& now, const std::vector<Cable>& wanted, const std::vector<Cable>& actual,
                  std::string_view authority) {
  const Peers peers = peers_in(wanted);
  std::vector<Move> moves = find_wrong_cables(now, peers, actual);
  choose_ports(moves, peers);
  for (const Members& mixup : group_mixups(moves)) {
    std::vector<Move> related;
    for (const auto member : mixup) related.push_back(moves[member]);
    report_mixup(now, related, authority);
  }
}

}  // namespace sc::topo
