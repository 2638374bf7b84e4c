// `scfabric bench`: one end of one measurement of `score fabric bench`.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// Returns the exit code.
int serve_bench(const Words& arguments);

}  // namespace sc
