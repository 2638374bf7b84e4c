// Walks the InfiniBand subnet that a port is on, with libibnetdisc. It blocks, and may exit.
#pragma once

#include "scfabric/survey/management_port.hpp"

namespace sc {

// Returns the subnet's devices, links, managers and error counters, as seen from port `number` of `device`. The
// caller must not hold that port open: under ibsim, two openings of one port corrupt each other.
Result<topo::Fabric> discover_subnet(std::string device, unsigned number);

}  // namespace sc
