// The subcommands that use libibmad and libibnetdisc, which block and may exit.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// `scfabric subnets HOST [--no-discovery]`: the survey's child. It prints a Fabric of this host's InfiniBand
// ports, the managers that they hear, and the subnets that they are on.
int run_subnets(const Words& arguments);

// `scfabric manager DEVICE:PORT`: for scored. It prints the master's "GUID LID DESCRIPTION", in decimal, or
// "none". It fails if it cannot ask.
int run_manager(const Words& arguments);

}  // namespace sc
