// `scfabric probe`: sends the marked packets that `score fabric check` asks for, and tells it which came here.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// Returns the exit code.
int serve_probes(const Words& arguments);

}  // namespace sc
