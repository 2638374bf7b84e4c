// Runs the site's commands for a node that has failed: fence_command, revive_command and give_up_action.
#pragma once

#include "scwatch/core/leases/leases.hpp"
#include "scwatch/core/nodes/site_commands.hpp"

namespace sc {

// Each of these starts the next try of its command, if that is due.
void fence_node(Context& context, SiteCommands& commands, Leases& leases, Node& node);
void revive_node(Context& context, SiteCommands& commands, Node& node);

// Returns false once fence_command has been given up on for this node.
bool has_fence_tries_left(const Context& context, const Node& node);

}  // namespace sc
