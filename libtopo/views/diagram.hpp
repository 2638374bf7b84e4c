// A fabric as boxes and wires, to be drawn in a terminal or by Graphviz. Its texts are not yet safe to print.
#pragma once

#include <set>

#include "libtopo/report.hpp"

namespace sc::topo {

// Indexes into the report's findings. Errors come first there, so the first mark is the worst.
using Marks = std::set<std::size_t>;

// A host or a switch, or several that are wired alike.
struct Box {
  bool is_switch = false;
  Words names;
  std::size_t nameless = 0;  // The number of adapters whose host is not known.
  Words notes;               // Remarks, such as that a port has no known peer.
  unsigned tier = 0;         // 0 for hosts, 1 for the switches that they are plugged into, and so on up.
  Marks marks;
};

// One cable, or several between the same two boxes.
struct Wire {
  std::size_t from = 0;
  std::size_t to = 0;
  std::string from_port;
  std::string to_port;
  std::string rate;
  std::string subnets;
  std::size_t count = 1;
  Marks marks;
};

struct Diagram {
  std::string title;
  std::vector<Box> boxes;
  std::vector<Wire> wires;  // Each leads from the higher tier to the lower.
  std::vector<Finding> findings;
};

Diagram make_diagram(const Fabric& fabric, const Report& report);
// Replaces the boxes and moves the wires along. `places` gives the index in `boxes` of each old box.
void replace_boxes(Diagram& diagram, std::vector<Box> boxes, const std::vector<std::size_t>& places);
// Puts like boxes together, a step at a time, until few enough are left to read.
void fold(Diagram& diagram);

std::string draw_text(const Diagram& diagram);
std::string draw_dot(const Diagram& diagram);

}  // namespace sc::topo
