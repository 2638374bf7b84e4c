// How far counters rose while a survey watched them.
#pragma once

#include "libbase/time/time.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

inline constexpr Duration kCounterWatch = 1s;

// To the millisecond, so that it reads well in JSON.
inline double in_seconds(Duration time) { return static_cast<double>(time / 1ms) / 1000; }

// Of the counters that both readings have. One that was cleared meanwhile did not rise.
topo::Counters rises_between(const topo::Counters& before, const topo::Counters& after);

}  // namespace sc
