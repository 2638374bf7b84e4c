// Starts the PMIx library's server, and tells it what a rank may ask about its job.
#pragma once

#include <pmix_server.h>

#include "libbase/result.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

std::uint32_t first_local_rank(const pb::PmixJob& job);

// Starts the server, and returns the variables by which each local rank finds it.
Result<pb::FromPmix::Ready> start_pmix(const pb::PmixJob& job, pmix_server_module_t& callbacks);

}  // namespace sc
