// The loop of a keeper that has no attempt yet: the node's spare, or one whose attempt is only foretold.
#pragma once

#include "scored/keeper/warm/standbys.hpp"

namespace sc {

// Returns true once the descriptors that a keeper starts with are in their places. Returns false, with nothing
// left behind, if scored has no more use for this keeper or has gone.
bool await_attempt(Standbys& standbys, const Fd& signals);

}  // namespace sc
