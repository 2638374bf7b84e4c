// Works out how far counters rose while a survey watched them.
#pragma once

#include <algorithm>

#include "libbase/time/time.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

inline constexpr Duration kCounterWatch = 1s;

// Sets the rises of a Port or an Interface, from a reading of its counters that was taken `apart` earlier. Only
// the counters that both readings have are compared, and one that was cleared in between did not rise.
void note_rises(auto& counted, const topo::Counters& before, Duration apart) {
  counted.rises.clear();
  for (const auto& [name, count] : counted.counters) {
    if (const auto old = before.find(name); old != before.end())
      counted.rises[name] = count - std::min(count, old->second);
  }
  // Whole milliseconds read well in JSON.
  if (!counted.rises.empty()) counted.watched_seconds = static_cast<double>(apart / 1ms) / 1000;
}

}  // namespace sc
