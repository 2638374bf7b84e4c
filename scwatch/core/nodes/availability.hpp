// Decides whether a node takes new work, and which state users see for it.
#pragma once

#include "scwatch/core/nodes/node.hpp"

namespace sc {

bool takes_work(const Node& node, bool needs_stable_links);
// Returns whether the node has a fault, so that a spare may take its place.
bool calls_for_spare(const Node& node);
// Returns why the node takes no work, in words that continue "n3 is ".
std::string why_no_work(const Node& node);
// Sets the state that users see, and the reason for it.
void show_state(const Node& node, pb::NodeView& view);

}  // namespace sc
