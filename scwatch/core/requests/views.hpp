// Describes the nodes to users.
#pragma once

#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

// Returns a status without its jobs, which status_reply.hpp adds.
pb::Status make_status(const Context& context, const Ports& ports, const Capacity& capacity);
// Adds the addresses at which the nodes of the reply's job serve its output.
void add_node_addresses(const Ports& ports, pb::Reply& reply);

}  // namespace sc
