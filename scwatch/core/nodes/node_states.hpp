// Whether a node is alive, and how that can change. NodeHealth asserts that each change is in this table, and a
// unit test checks that docs/design/states.md draws the same table.
//
// A node that is alive may still take no work. availability.cpp lists the reasons, such as a drain.
#pragma once

#include <array>
#include <cstdint>

#include "scwatch/core/state/transitions.hpp"

namespace sc {

enum class Liveness : std::uint8_t {
  kAbsent,    // No scored is known to run there. Every node begins in this state.
  kExpected,  // It was up when the last watcher ran, and this one has not heard from it yet.
  kUp,
  kLost,
};

constexpr std::string_view name_of(Liveness state) {
  switch (state) {
    case Liveness::kAbsent: return "absent";
    case Liveness::kExpected: return "expected";
    case Liveness::kUp: return "up";
    case Liveness::kLost: return "lost";
  }
  return {};
}

inline constexpr auto kNodeTransitions = std::to_array<Transition<Liveness>>({
    {Liveness::kAbsent, Liveness::kUp, "a round trip"},
    {Liveness::kAbsent, Liveness::kExpected, "the store says up"},
    {Liveness::kAbsent, Liveness::kLost, "the store says lost"},
    {Liveness::kExpected, Liveness::kUp, "a round trip"},
    {Liveness::kExpected, Liveness::kLost, "no round trip for the timeout"},
    {Liveness::kExpected, Liveness::kAbsent, "scored leaves, or the cluster shuts down"},
    {Liveness::kUp, Liveness::kLost, "no round trip for the timeout"},
    {Liveness::kUp, Liveness::kAbsent, "scored leaves, or the cluster shuts down"},
    {Liveness::kLost, Liveness::kUp, "a round trip"},
    {Liveness::kLost, Liveness::kAbsent, "scored leaves, or the cluster shuts down"},
});

}  // namespace sc
