// `scfabric survey [--sysfs DIR] [--name HOST] [--no-discovery]`: prints this host's Fabric as JSON.
//
// With --sysfs it reads only that folder. With --no-discovery an InfiniBand port still asks for its manager,
// but the subnet is not walked.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

int run_survey(const Words& arguments);

}  // namespace sc
