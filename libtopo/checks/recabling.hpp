// Turns the difference between two wirings into instructions: which cable to move, and where to.
#pragma once

#include "libtopo/checks/inspection.hpp"

namespace sc::topo {

struct CableEnd {
  Places places;      // The port, or the interfaces of one connector.
  std::string owner;  // Its host or switch.

  const std::string& name() const { return places.front().name; }
};

struct Cable {
  CableEnd a;
  CableEnd b;
};

// Maps the name of each end of a cable to the other end.
using Peers = std::unordered_map<std::string_view, const CableEnd*>;

Peers peers_in(const std::vector<Cable>& cables);
// Returns the segments that have two connectors, and so no switch.
std::vector<Cable> direct_cables(const FabricIndex& index, const Partition& partition);
// Adds one `miswired` finding for each set of cables that were mixed up with each other. `authority` says where
// the wanted wiring comes from, as in "by its addresses".
void report_moves(Inspection& now, const std::vector<Cable>& wanted, const std::vector<Cable>& actual,
                  std::string_view authority);

}  // namespace sc::topo
