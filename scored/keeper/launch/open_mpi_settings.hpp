// The variables that make Open MPI take a PMIx server other than mpirun's, and behave well under it.
#pragma once

#include "libcomm/job/job_variables.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

// What the library would give a rank, for a server that has not started yet and will answer on `port`.
pb::FromPmix::Variables promised_pmix_variables(const pb::PmixJob& job, std::uint32_t rank, std::uint16_t port);

// `cpus` is how many the ranks may run on.
void offer_pmix(Variables& variables, const pb::FromPmix::Variables& from_server, const pb::Launch& launch,
                const std::string& folder, std::uint32_t cpus);
// For scripts that pick a GPU by these. Some libraries conclude from them that they run under mpirun.
void name_ranks_as_mpirun(Variables& variables);

}  // namespace sc
