// What a commit does to the records of a store, whichever kind of store that is.
#pragma once

#include "tests/sim/model/observer.hpp"

namespace sc::sim {

// Writes the batch into `store`, and shows each of its jobs to the observer.
void apply_commit(pb::Batch& store, const pb::Batch& batch, Observer& observer);

}  // namespace sc::sim
