// Chooses which preemptible jobs make room for one of a higher priority. It changes nothing.
//
// The best choice displaces the lowest priorities, then lets elastic jobs shrink and not leave, and then takes
// the fewest GPUs, slots and jobs, and the least run time. Trying every set would take too long, so this
// compares a few good ones.
#pragma once

#include "scwatch/core/schedule/forecast.hpp"

namespace sc {

struct Victim {
  Job* job = nullptr;
  Words kept_nodes;  // It is empty unless the job shrinks.
};

struct Displacement {
  Layout layout;  // Where the waiting job then fits.
  std::vector<Victim> victims;
};

// `used` is what the waiting job must fit beside in any case, and `yielding` has the holds that it may take.
// Each of `tries` costs a few looks at every node. Returns nothing if the job would not fit even with them all.
std::optional<Displacement> choose_victims(const Capacity& capacity, const Job& job, const Usage& used,
                                           const std::vector<Hold>& yielding, std::size_t tries);

}  // namespace sc
