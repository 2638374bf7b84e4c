// Writes an attempt's account of what failed first, what followed, and how long each step of the recovery took.
// The account is stored with the job, so `score why` needs nothing that a restart of the watcher would lose.
#pragma once

#include "scwatch/core/nodes/node.hpp"

namespace sc {

pb::Fault fault_at(const Context& context, TimePoint when, const std::string& node = {});
// Returns the failure of a node. One that is lost failed when it fell silent, not when the loss was declared.
pb::Fault fault_of(const Context& context, const Node& node);

pb::Stop make_stop(pb::Stop::Why why, int exit_code, std::string text);
// Returns a stop for which a node is to blame.
pb::Stop make_node_stop(const Context& context, const Node& node, std::string text);

// Does the same for a node that has gone away.
pb::Stop make_loss_stop(const Context& context, const Node& node, std::string text);

// Takes the stop for the attempt's cause. An earlier cause becomes one of its effects.
void note_stop(const Context& context, const pb::Stop& stop, pb::Attempt& attempt);
// Adds a failure that followed from the cause.
void note_effect(pb::Fault effect, pb::Attempt& attempt);

}  // namespace sc
