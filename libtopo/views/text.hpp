// What `score fabric show` and `check` print for people. Names from files are made harmless to a terminal.
#pragma once

#include "libtopo/report.hpp"

namespace sc::topo {

// Returns a summary such as "2 adapters, 1 InfiniBand link".
std::string summary_of(const Fabric& fabric);
std::string fabric_tables(const Fabric& fabric);
std::string report_text(const Fabric& fabric, const Report& report);

}  // namespace sc::topo
