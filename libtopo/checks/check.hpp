// Finds what is wrong with a fabric. A healthy one gives no finding.
#pragma once

#include "libtopo/report.hpp"

namespace sc::topo {

// Runs every check. `known_good` is an earlier, saved fabric to compare with, or null.
Report check(const Fabric& fabric, const Fabric* known_good = nullptr);

}  // namespace sc::topo
